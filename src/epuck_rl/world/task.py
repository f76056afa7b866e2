"""A learning task: a scene, with states, actions and rewards."""

import math
from functools import cached_property

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.world.light import brightness
from epuck_rl.world.moves import Moves, beside
from epuck_rl.world.places import DIRECTIONS
from epuck_rl.world.profiles import Profile
from epuck_rl.world.rewards import Rewards
from epuck_rl.world.scene import Scene
from epuck_rl.world.source import TaskSource
from epuck_rl.world.task_file import TaskFile

MAX_STATES = 4_000_000
LIGHT_BEARINGS = 8
OBSTACLES = ("none", "left", "ahead", "right")


class Task(Scene):
    """A state numbers the combinations of `features`, the last of which changes fastest."""

    def __init__(self, file: TaskFile, source: TaskSource, robot: Profile) -> None:
        super().__init__(file, source, robot, file.goal)
        self.file, self.actions = file, list(file.actions)
        chosen = {"cell" if feature == "junction" else feature for feature in file.state}
        sizes = {
            "cell": self.place.stops,
            "heading": 4,
            "light_level": len(file.light_levels) + 1,
            "light_bearing": LIGHT_BEARINGS,
            "obstacle": len(OBSTACLES),
        }
        self.features = {name: size for name, size in sizes.items() if name in chosen}
        self.states = math.prod(self.features.values())
        self.uses_light = bool(chosen & {"light_level", "light_bearing"} or file.light_reward)
        self._check_file()
        self.rewards = Rewards(file, self.place, source)
        self.slips = beside(self.actions)
        self._drop_starts_that_end()
        # Without a cell in its state, the robot roams: it moves from wherever it stands.
        self.moves = self._moves() if "cell" in chosen else None
        self.model_known = (
            bool(self.moves) and chosen <= {"cell", "heading"} and not self.uses_light
        )
        undiscounted = self.rewards.ends.any() and self.rewards.every_step_costs
        self.discount = file.discount if file.discount is not None else 1 if undiscounted else 0.95
        self.max_steps = file.max_steps or max(100, 4 * len(self.moves.stop) if self.moves else 0)

    @cached_property
    def legal(self) -> np.ndarray:
        """Which actions may be chosen in each state. A state that ends the episode has none."""
        if not self.moves:
            return np.ones((self.states, len(self.actions)), bool)
        legal = (self.moves.targets() >= 0) | (self.file.into_walls == "stay")
        legal[self.rewards.ends[self.moves.stop]] = False
        return np.repeat(legal, self.states // len(legal), axis=0)

    def label(self, state: int) -> str:
        """A state in the words of the task file."""
        words = []
        values = np.unravel_index(state, list(self.features.values()))
        for feature, value in zip(self.features, map(int, values), strict=True):
            if feature == "cell":
                words.append(self.place.label(value))
            elif feature == "heading":
                words.append(DIRECTIONS[value])
            else:
                words.append(f"{feature}={OBSTACLES[value] if feature == 'obstacle' else value}")
        return " ".join(words)

    def stance(self, state: int) -> int:
        """The part of a state that says where the robot is."""
        assert self.moves
        return state // (self.states // len(self.moves.stop))

    def first_stances(self) -> np.ndarray:
        """Where an episode's first decision may be taken; all are equally likely."""
        assert self.moves
        if self.start is not None and self.facing is not None:
            way, direction = self.lead_in((*self.place.xy[self.start], self.facing))
            return np.array([self.moves.stance(way[-1], direction)])
        possible = np.isin(self.moves.stop, self.starts)
        if self.facing is not None and self.moves.headings > 1:
            possible &= self.moves.facing == self.place.direction(self.facing)
        return np.flatnonzero(possible)

    def _moves(self) -> Moves:
        moves = Moves(self.place, self.actions, "heading" in self.features)
        if moves.relative.any() and moves.headings == 1:
            if self.start is None or self.facing is None:
                raise InputError("state: add `heading`, since turns from a random start need it")
            way, direction = self.lead_in((*self.place.xy[self.start], self.facing))
            moves.infer_headings(way[-1], direction, self.rewards.ends)
        return moves

    def _drop_starts_that_end(self) -> None:
        ending = np.zeros(len(self.place.xy), bool)
        ending[: self.place.stops] = self.rewards.ends | self.rewards.back_to_start
        rule = self.file.light_reward
        if rule and rule.ends and self.start is None:
            for waypoint in self.starts:
                ending[waypoint] |= self._brightest(*self.place.xy[waypoint]) >= rule.low
        self.starts = self.starts[~ending[self.starts]]
        if not len(self.starts):
            raise InputError("start: the episode would end there at once")

    def _brightest(self, x: float, y: float) -> float:
        """The most light that a robot standing here can sense."""
        around = np.linspace(0, math.tau, 8, endpoint=False)
        radius = self.robot.radius
        return max(
            brightness(self.lamps, x + radius * dx, y + radius * dy, dx, dy)
            for dx, dy in zip(np.cos(around), np.sin(around), strict=True)
        )

    def _check_file(self) -> None:
        file = self.file
        if self.states > MAX_STATES:
            raise InputError(f"state: {self.states:,} are more than the limit of {MAX_STATES:,}")
        if len(set(file.actions)) < len(file.actions):
            raise InputError("actions: one is given twice")
        if self.uses_light and not self.robot.light:
            raise InputError(
                f"robot: {self.robot.name} has no light sensors, which this task needs"
            )
        if self.uses_light and not file.lamps:
            raise InputError("lamps: missing, though the states or rewards depend on light")
        if file.back_to_start and self.start is None:
            raise InputError("back_to_start: it needs a start that is not random")
        if file.place.grid:
            # A mark that nothing mentions was most likely meant as a wall.
            spots = [
                "s",
                "g",
                file.start,
                file.goal,
                *file.rewards,
                *file.ends,
                *file.back_to_start,
            ]
            spots += [lamp.at for lamp in file.lamps]
            spots += [
                s for change in file.changes for s in (*change.rewards, *(change.blocked or ()))
            ]
            for mark in sorted(set(self.place.names) - {str(spot).lower() for spot in spots}):
                raise InputError(f"place.grid: nothing uses the mark {mark!r}; a wall is '#'")
