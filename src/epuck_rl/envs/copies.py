"""Copies of a task that each play their own episodes: on its MDP, or with a robot each."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.learning.compiled import kernel
from epuck_rl.learning.episodes import World, draw_start, draw_step
from epuck_rl.robot.estimator import sensor_count
from epuck_rl.robot.referee import Lost, Referee
from epuck_rl.runs.learning import LearningExperiment
from epuck_rl.simulators.body import Body
from epuck_rl.world.model import build_mdp
from epuck_rl.world.poses import Pose
from epuck_rl.world.task import Task

BEGIN = -1
"""In place of an action: start the next episode."""


class Copies(ABC):
    """Each array has one row for each copy, and tells of its latest step."""

    repeatable = True
    """Whether the same seed and actions give the same steps again."""

    def __init__(self, task: Task, count: int) -> None:
        self.task, self.count = task, count
        self.episodes, self.states = np.full(count, -1), np.zeros(count, np.int64)
        self.sensors = np.zeros((count, sensor_count(task.robot)), np.float32)
        self.rewards = np.zeros(count)
        self.terminated, self.truncated = np.zeros((2, count), bool)

    @abstractmethod
    def restart(self, seed: int) -> None:
        """Go back to before the first episode, with new random numbers."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> None:
        """Each copy takes its action, or begins an episode."""

    @abstractmethod
    def pose(self, number: int) -> Pose:
        """Where to draw this copy's robot."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the copies hold."""


class ModelCopies(Copies):
    """All copies step in one compiled loop."""

    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        # Most libraries know nothing of illegal actions. Those bump, as they would with a body.
        lenient = copy.copy(task)
        lenient.legal = task.legal | task.legal.any(1, keepdims=True)
        phases = task.rewards.phases
        ends = [*(phase.first_episode for phase in phases[1:]), 2**62]
        self._stream, lengths = randomness.stream(0, "episodes"), np.zeros(count, np.int64)
        ending = (self.rewards, self.terminated, self.truncated)
        shared = (task.max_steps, self._stream, self.episodes, self.states, lengths, *ending)
        # The world goes unpacked, since numba takes longer over a tuple than over a whole step.
        self._phases = [
            (phase.first_episode, end, *shared, *World.of(build_mdp(lenient, phase)))
            for phase, end in zip(phases, ends, strict=True)
        ]

    def restart(self, seed: int) -> None:
        self.episodes[:], self._stream[:] = -1, randomness.stream(seed, "episodes")

    def step(self, actions: np.ndarray) -> None:
        for phase in self._phases:
            _step_all(actions, *phase)

    def pose(self, number: int) -> Pose:
        moves, place, state = self.task.moves, self.task.place, self.states[number]
        assert moves
        x, y = place.xy[moves.stop[state]]
        return x, y, place.bearing(moves.facing[state])


@kernel
def _step_all(
    actions: np.ndarray,
    first_episode: int,
    until_episode: int,
    max_steps: int,
    stream: np.ndarray,
    episodes: np.ndarray,
    states: np.ndarray,
    lengths: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    *parts: Any,
) -> None:
    """Step the copies whose episodes lie in one phase. The first phase counts all episodes."""
    world = World(*parts)
    for k in range(len(actions)):
        episodes[k] += actions[k] == BEGIN and first_episode == 0
        if not first_episode <= episodes[k] < until_episode:
            continue
        if actions[k] == BEGIN:
            rewards[k], lengths[k] = 0.0, 0
            states[k] = draw_start(world.starts, world.start_below, stream)
        else:
            rewards[k], states[k] = draw_step(world, stream, states[k], actions[k])
            lengths[k] += 1
        terminated[k] = world.terminal[states[k]]
        truncated[k] = lengths[k] >= max_steps and not terminated[k]


class RobotCopies(Copies):
    """For each copy a referee, and a robot whose `run` answers that referee's requests."""

    def __init__(self, experiment: LearningExperiment, count: int) -> None:
        super().__init__(experiment.task, count)
        self.experiment = experiment
        self.teleport = experiment.lock_step and experiment.settings.home == "teleport"
        self.referees: list[Referee] = []
        self.robots: list[Any] = []

    def step(self, actions: np.ndarray) -> None:
        self.episodes += actions == BEGIN
        for k, action in enumerate(actions.tolist()):
            self.rewards[k], self.terminated[k], self.truncated[k] = self._carry_out(k, action)
            seen = self.referees[k].seen
            self.states[k], self.sensors[k] = seen.state, seen.sensors

    def _carry_out(self, number: int, action: int) -> tuple[float, bool, bool]:
        referee, robot = self.referees[number], self.robots[number]
        if action == BEGIN:
            robot.run(referee.begin(int(self.episodes[number])))
            return 0.0, False, False
        try:
            done = robot.run(referee.act(action))
        except Lost:
            if not self.teleport:
                raise
            return 0.0, False, True
        return done.reward, done.terminated, done.truncated


class SimulatedCopies(RobotCopies):
    """Each robot has a world to itself, and its own wheel errors."""

    def restart(self, seed: int) -> None:
        self.close()
        self.episodes[:], seeds = -1, range(seed, seed + self.count)
        self.referees = [Referee(self.task, own, self.teleport) for own in seeds]
        for own in seeds:
            self.robots.append(Body(self.experiment.reseeded(own).simulator(), own))

    def pose(self, number: int) -> Pose:
        return tuple(self.robots[number].simulator.poses[0])

    def close(self) -> None:
        while self.robots:
            self.robots.pop().simulator.close()
