"""All that it takes to draw a task: its map, and where its states and actions lie on it.

An atlas is plain data. Bags and run folders carry one, so that a report needs neither the task
file nor any code of the user's.
"""

import base64
import io
import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from epuck_rl.world.maps import FREE, OCCUPIED, OccupancyMap

if TYPE_CHECKING:
    from epuck_rl.world.places import Place
    from epuck_rl.world.scene import Scene
    from epuck_rl.world.task import Task

FLOOR, WALL, UNSEEN = (255, 255, 255), (203, 210, 220), (236, 239, 243)
MAX_MARKS = 60


class Mark(NamedTuple):
    x: float
    y: float
    text: str
    first_episode: float = 0
    last_episode: float = math.inf

    @classmethod
    def at(cls, point: np.ndarray, text: str, *episodes: float) -> "Mark":
        return cls(float(point[0]), float(point[1]), text, *episodes)


@dataclass
class Atlas:
    map: OccupancyMap
    cell: float
    radius: float
    """The robot's."""
    marks: list[Mark] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    features: dict[str, int] = field(default_factory=dict)
    """What a state is made of, with the number of values of each part."""
    stops: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """The cells or junctions, if the state says where the robot is."""
    bearings: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    """For each stance and action: up, right, down or left as 0 to 3, or -1 if it is illegal."""

    @classmethod
    def of_place(cls, place: "Place", radius: float, marks: list[Mark]) -> "Atlas":
        return cls(place.map, place.cell, radius, marks)

    @classmethod
    def of_scene(cls, scene: "Scene") -> "Atlas":
        marks = [Mark(x, y, "lamp") for x, y in scene.lamps[:, :2].tolist()]
        if scene.start is not None:
            marks.append(Mark.at(scene.place.xy[scene.start], "start"))
        return cls.of_place(scene.place, scene.robot.radius, marks)

    @classmethod
    def of_task(cls, task: "Task") -> "Atlas":
        atlas = cls.of_scene(task)
        atlas.marks += _reward_marks(task)
        atlas.actions, atlas.features = (
            list(task.actions),
            {str(k): n for k, n in task.features.items()},
        )
        if task.moves:
            stances = np.arange(len(task.moves.stop))
            legal = task.legal[:: task.states // len(stances)]
            atlas.stops = task.place.xy[: task.place.stops]
            atlas.bearings = np.where(legal, task.moves.directions(stances), -1).astype(np.int8)
        return atlas

    def tree(self) -> dict[str, Any]:
        """The form in which `archive` keeps it."""
        return vars(self) | {"map": vars(self.map)}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Atlas":
        marks = [Mark(*mark) for mark in tree["marks"]]
        return replace(cls(**tree), map=OccupancyMap(**tree["map"]), marks=marks)

    def marks_in(self, episode: int) -> list[Mark]:
        return [mark for mark in self.marks if mark.first_episode <= episode <= mark.last_episode]

    def by_stop(self, per_state: np.ndarray) -> np.ndarray:
        """A row for each stop, with an entry for each of its states."""
        return per_state.reshape(len(self.stops), -1)

    def plan(self, values: np.ndarray, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stop's best value, and the heading in which the policy sets off from that state.

        Both are NaN where nothing is decided, as at a goal.
        """
        per_stop = self.by_stop(values)
        best = np.arange(len(per_stop)) * per_stop.shape[1] + per_stop.argmax(1)
        choices = self.bearings[best // (len(values) // len(self.bearings))]
        chosen = choices[np.arange(len(best)), np.clip(policy[best], 0, len(self.actions) - 1)]
        headings = self.map.origin[2] + (1 - chosen) * math.pi / 2
        return (
            np.where(choices.max(1) >= 0, values[best], np.nan),
            np.where((chosen >= 0) & (policy[best] >= 0), headings, np.nan),
        )

    def bounds(self) -> np.ndarray:
        """The lower left and upper right corners of the floor, with a margin."""
        free = self.map.free
        x, y = (np.flatnonzero(free.any(axis))[[0, -1]] + np.array([0, 1]) for axis in (0, 1))
        corners = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2) * self.map.resolution
        corners = self.map.to_world(corners)
        margin = max(0.3 * self.cell, 0.015 * np.ptp(corners, axis=0).max())
        return np.array([corners.min(0) - margin, corners.max(0) + margin])

    def image(self) -> Image.Image:
        """The map with its bottom row first."""
        occupancy = self.map.occupancy
        kinds = (occupancy >= OCCUPIED).astype(np.uint8) + 2 * (occupancy < FREE).astype(np.uint8)
        image = Image.fromarray(kinds)
        image.putpalette([*FLOOR, *WALL, *UNSEEN])
        return image

    def for_browser(self) -> dict[str, Any]:
        """What scene.js draws."""
        png = io.BytesIO()
        self.image().save(png, "png")
        return {
            "image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
            "origin": list(self.map.origin),
            "resolution": self.map.resolution,
            "bounds": self.bounds().tolist(),
            "cell": self.cell,
            "radius": self.radius,
            "marks": [[*mark[:4], min(mark.last_episode, 1e15)] for mark in self.marks],
        }


def _reward_marks(task: "Task") -> list[Mark]:
    """The goal, and what each spot pays in each phase."""
    xy, rewards, marks = task.place.xy, task.rewards, []
    ends = [phase.first_episode - 1 for phase in rewards.phases[1:]] + [math.inf]
    for phase, last in zip(rewards.phases, ends, strict=True):
        for stop in np.flatnonzero(rewards.ends | phase.blocked | (phase.pay != 0))[:MAX_MARKS]:
            text = (
                f"{phase.pay[stop]:+g}"
                if phase.pay[stop]
                else "goal"
                if rewards.goal[stop]
                else "0"
            )
            text = "closed" if phase.blocked[stop] else text
            marks.append(Mark.at(xy[stop], text, phase.first_episode, last))
    return marks
