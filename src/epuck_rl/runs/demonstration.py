"""A drive by hand, turned into the transitions that the task's actions would have made."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.records import Transition
from epuck_rl.robot.estimator import Estimator
from epuck_rl.robot.pilot import ROAMING_TURNS
from epuck_rl.runs.bags.drives import Reading
from epuck_rl.runs.bags.tracks import Track
from epuck_rl.world.model import successors
from epuck_rl.world.places import DIRECTIONS
from epuck_rl.world.poses import Pose, between, compose, wrap
from epuck_rl.world.task import Task

JUMP_SPEEDS = 5
"""Odometry that moves over a cell, at this many times the robot's top speed, was reset."""


class Sighting(NamedTuple):
    """What the estimator made of one odometry message."""

    stamp: int
    pose: Pose
    state: int
    stop: int
    light: float
    jumped: bool


def sightings(
    task: Task, track: Track, readings: Iterable[list[Reading]], start: Pose | None
) -> Iterator[Sighting]:
    """Follow odometry from `start`; without one, the track is in the map frame already."""
    poses: list[Pose] = [
        (x, y, yaw) for (x, y, _), yaw in zip(track.xyz.tolist(), track.yaw.tolist(), strict=True)
    ]
    origin = compose(start, between(poses[0], (0, 0, 0))) if start else (0.0, 0.0, 0.0)
    steps = np.hypot(*np.diff(track.xyz[:, :2], axis=0).T)
    possible = JUMP_SPEEDS * task.robot.max_speed * np.diff(track.seconds)
    jumps = [True, *(steps > np.maximum(possible, task.place.cell)).tolist()]
    rays = len(task.robot.rays)
    values = np.r_[np.full(rays, np.nan), np.zeros(len(task.robot.eyes))].astype(np.float32)
    for stamp, pose, jumped, new in zip(track.stamps.tolist(), poses, jumps, readings, strict=True):
        if jumped:
            estimator = Estimator(task, compose(origin, pose), use_map=bool(start))
        fresh = np.zeros(len(values), bool)
        for reading in new:
            own = slice(reading.first, reading.first + len(reading.values))
            values[own], fresh[own] = reading.values, True
        estimator.update(pose, values[:rays], values[rays:], fresh[:rays])
        if not task.place.map.is_free(np.array(estimator.pose[:2])):
            raise InputError(
                f"after {(stamp - track.stamps[0]) / 1e9:.1f} s the drive runs into a wall of "
                f"{task.name}; say where it began with --start X,Y,DEGREES, and record the range "
                "sensors of the --robot so that drift can be corrected"
            )
        light, reader = float(np.nan_to_num(values[rays:]).max(initial=0)), estimator.reader
        yield Sighting(stamp, estimator.pose, reader.state, reader.stop, light, jumped)


def demonstrated(task: Task, seen: Iterator[Sighting], episode: int) -> Iterator[Transition]:
    """A move that no action makes, such as driving back from an end, only ends the episode."""
    rules, number, length = task.rewards, 0, 0
    find = _Stops(task).step if task.moves else lambda *pair: _stride(task, *pair[1:])
    before = next(seen)
    for now in seen:
        step = None if now.jumped else find(episode, before, now)
        if now.jumped or (step and step.action < 0):
            before, episode, length = now, episode + bool(length), 0
        elif step:
            mean, _ = rules.of_move(rules.phase(episode), before.stop, now.stop, False)
            for_light, lit = rules.of_light(now.light)
            ended = lit or bool(rules.ends[now.stop])
            number, length = number + 1, length + 1
            learned = (before.state, step.action, float(mean + for_light), step.next_state)
            cut = length >= task.max_steps and not ended
            if not rules.of_light(before.light)[1]:
                yield Transition(now.stamp, number, episode, *learned, ended, cut)
            before = now._replace(state=step.state)
            if ended or cut:
                episode, length = episode + 1, 0


class Step(NamedTuple):
    action: int
    """-1 if no action does what the robot did."""
    next_state: int
    """For the learner; where a cell sends the robot back, that is the start."""
    state: int


class _Stops:
    """Actions in a task whose states say at which cell or junction the robot is."""

    def __init__(self, task: Task) -> None:
        assert task.moves
        self.task, self.moves, self.targets = task, task.moves, task.moves.targets()
        self.next_stances = {p.first_episode: successors(task, p) for p in task.rewards.phases}
        self.per_stance = task.states // len(self.targets)

    def step(self, episode: int, before: Sighting, now: Sighting) -> Step | None:
        task, moves = self.task, self.moves
        stance, targets = task.stance(before.state), self.targets[task.stance(before.state)]
        _, next_stance, bumped = self.next_stances[task.rewards.phase(episode).first_episode]
        if now.stop != before.stop:
            fits = moves.stop[targets] == now.stop
        elif moves.on_the_spot.any() and task.stance(now.state) != stance:
            fits = targets == task.stance(now.state)
        else:
            return None
        for action in np.flatnonzero(
            fits & task.legal[before.state] & ~bumped[stance, :-1]
        ).tolist():
            stances = (next_stance[stance, action], targets[action])
            next_state, state = (
                int(s) * self.per_stance + now.state % self.per_stance for s in stances
            )
            return Step(action, next_state, state)
        return Step(-1, now.state, now.state)


def _stride(task: Task, before: Sighting, now: Sighting) -> Step | None:
    """A roaming robot's action is the one nearest to the way that it went, a cell's length on."""
    ahead, aside, _ = between(before.pose, now.pose)
    lit = task.rewards.of_light(now.light)[1] and not task.rewards.of_light(before.light)[1]
    if math.hypot(ahead, aside) < task.place.cell and not lit:
        return None
    turns = [
        math.radians(ROAMING_TURNS[action])
        if action in ROAMING_TURNS
        else task.place.bearing(DIRECTIONS.index(action)) - before.pose[2]
        for action in task.actions
    ]
    misses = [abs(wrap(math.atan2(aside, ahead) - turn)) for turn in turns]
    action = int(np.argmin(misses)) if min(misses) <= math.pi / 4 else -1
    return Step(action, now.state, now.state)
