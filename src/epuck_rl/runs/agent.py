"""A learner in a body: the episode loop that `train --physics` and the learner node share."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from epuck_rl.learning.learner import Learner
from epuck_rl.records import Observation, Transition
from epuck_rl.robot.referee import Exchange, Lost, Referee
from epuck_rl.runs.experiment import Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.history import History, limits
from epuck_rl.runs.mdp_training import mdp_at, restore, teacher, value_error

if TYPE_CHECKING:
    from epuck_rl.runs.learning import LearningExperiment

UNSEEN = 2**63
"""Added to a seed, this gives starts that no run has trained on."""


def perceive(learner: Learner, seen: Observation) -> Any:
    """The state as this learner takes it."""
    return np.array(seen.sensors, np.float32) if learner.reads_sensors else seen.state


class Agent:
    def __init__(self, experiment: "LearningExperiment", folder: RunFolder | None) -> None:
        self.experiment, self.folder = experiment, folder
        settings, task = experiment.settings, experiment.task
        self.learner, self.history = experiment.learner(), History(task.states)
        self.checkpoint = restore(self.learner, self.history, settings, folder)
        self._act, self._learn = teacher(self.learner, settings, *experiment.names())
        teleport = experiment.lock_step and settings.home == "teleport"
        self.referee = Referee(task, settings.seed + (UNSEEN if settings.policy else 0), teleport)
        if "referee" in self.checkpoint:
            self.referee.load_state_dict(self.checkpoint["referee"])
        self.referee.transitions = self.history.steps
        self.seconds = self.checkpoint.get("seconds", {"robot": 0.0, "wall": 0.0})

    @property
    def finished(self) -> bool:
        return self.history.finished(self.experiment.settings)

    def episode(
        self,
        tell: Callable[[Transition], None] = lambda step: None,
        outside_reward: Callable[[], float] = float,
    ) -> Exchange[None]:
        """Play one episode, and `tell` each step once it has been learned."""
        referee, history = self.referee, self.history
        began, since = time.monotonic(), referee.seen.stamp
        yield from referee.begin(history.episodes)
        since = since or referee.seen.stamp
        try:
            terminated = yield from self._steps(tell, outside_reward)
        except Lost:
            if not referee.teleport:
                raise
            terminated = False
        self.learner.end_episode()
        phases = self.experiment.phases
        error = value_error(self.learner, mdp_at(phases, history.episodes)) if phases else math.nan
        history.end_episode(terminated, error)
        self.seconds["wall"] += time.monotonic() - began
        self.seconds["robot"] += (referee.seen.stamp - since) / 1e9
        if self.experiment.lock_step:  # a simulator's clock starts with the run
            self.seconds["robot"] = referee.seen.stamp / 1e9

    def _steps(
        self, tell: Callable[[Transition], None], outside_reward: Callable[[], float]
    ) -> Exchange[bool]:
        last_step = limits(self.experiment.settings)[1]
        after = perceive(self.learner, self.referee.seen)
        while True:
            step = yield from self.referee.act(self._act(after), outside_reward)
            before, after = after, perceive(self.learner, self.referee.seen)
            self._learn(before, step.action, step.reward, after, step.terminated)
            self.history.add_step(step.state, step.action, step.reward, self.learner.beliefs())
            if self.history.steps >= last_step and not step.terminated:
                step = step._replace(truncated=True)
            tell(step)
            if step.terminated or step.truncated:
                return step.terminated

    def state_dict(self) -> dict[str, Any]:
        parts: dict[str, Any] = {
            "learner": self.learner,
            "history": self.history,
            "referee": self.referee,
        }
        return {name: part.state_dict() for name, part in parts.items()} | {"seconds": self.seconds}

    def save(self, body: dict[str, Any]) -> None:
        """Take a checkpoint, between episodes. `body` has the state of each part of the body."""
        self.checkpoint = body
        if self.folder:
            self.folder.save_checkpoint(body | self.state_dict())

    def summary(self) -> Summary:
        """As of the last checkpoint. Only a simulator can score the states."""
        score = self.checkpoint.get("score", {})
        felt = self.checkpoint.get("state_estimator", {}).get("collisions", [None])
        return self.experiment.summary(self.learner, self.history) | {
            "lost_episodes": self.referee.lost,
            "robot_seconds": self.seconds["robot"],
            "wall_seconds": self.seconds["wall"],
            **{name: count[0] for name, count in ({"collisions": felt} | score).items()},
        }
