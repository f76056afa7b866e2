"""A robot in a place, with its start and its lamps: all that a simulator needs of a task."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.world import task_file
from epuck_rl.world.grids import ascii_place, lattice_place, tiled_place
from epuck_rl.world.maps import read_map
from epuck_rl.world.moves import follow
from epuck_rl.world.places import DIRECTIONS, RIGHT, Place, cell_for, coordinates, spelt
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.source import TaskSource


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Put the name of a field, or of a file, before any complaint from inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{field}: {error}") from None


def build_place(
    file: task_file.PlaceFile,
    source: TaskSource,
    robot: Profile,
    start: Any = None,
    goal: Any = None,
) -> Place:
    """The whole place at this robot's scale. On a Nav2 map, one cell is centred on `start`."""
    if file.grid:
        return ascii_place(file.grid, cell_for(robot.radius, file.cell))
    if not file.map:
        from epuck_rl.world.corridors import corridor_place

        return corridor_place(file.junctions, file.corridors, cell_for(robot.radius, file.cell))
    grid = read_map(file.map, source.file)
    if grid.tiled:
        return tiled_place(grid.free[::-1], cell_for(robot.radius, file.cell))
    with naming("start"):
        anchor = None if start is None else coordinates(start)
    usual = cell_for(robot.radius, None)
    # Coarse cells can miss a door that the robot would pass, so try finer ones before giving up.
    for cell in [file.cell] if file.cell else [usual, usual / 2, usual / 4]:
        place = lattice_place(grid, cell, robot.radius, anchor)
        if anchor is None or goal is None or _connects(place, anchor, goal):
            break
    return place


def _connects(place: Place, start: np.ndarray, goal: Any) -> bool:
    with naming("goal"):
        point = place.point(goal)
    reachable = place.region(place.nearest(start)).xy
    return not place.map.is_free(point) or np.hypot(*(reachable - point).T).min() <= place.cell


class Scene:
    crowded = False
    """Whether other robots are about."""

    def __init__(
        self, file: task_file.Scene, source: TaskSource, robot: Profile, goal: Any = None
    ) -> None:
        self.name, self.robot = source.name, robot
        at_random = str(file.start).lower() == "random"
        whole = build_place(file.place, source, robot, None if at_random else file.start, goal)
        if file.start is None and "s" not in whole.names:
            raise InputError("start: missing; give --start X,Y, `start:` or a cell marked S")
        spot = "s" if file.start is None else file.start
        with naming("start"):
            self.place = whole.region(None if at_random else _only(whole, spot))
            self.start = None if at_random else _only(self.place, spot)
        self.facing = self._heading(file.facing)
        with naming("lamps"):
            lamps = [(*whole.point(lamp.at), lamp.height, lamp.reach) for lamp in file.lamps]
        self.lamps = np.array(lamps).reshape(-1, 4) * [1, 1, whole.cell, whole.cell]
        self.starts = np.arange(self.place.stops) if self.start is None else np.array([self.start])

    def draw_start(self, stream: np.ndarray) -> Pose:
        """The pose in which an episode begins."""
        x, y = self.place.xy[self.starts[randomness.below(stream, len(self.starts))]]
        heading = self.facing
        if heading is None:
            heading = (2 * randomness.uniform(stream) - 1) * math.pi
        return float(x), float(y), heading

    def lead_in(self, start: Sequence[float]) -> tuple[list[int], int]:
        """The waypoints from a start to the first decision, and the direction faced there."""
        waypoint, direction = self.place.nearest(start), self.place.direction(start[2])
        if waypoint < self.place.stops:
            return [waypoint], direction
        way, direction = follow(self.place, waypoint, direction)
        if not way:
            raise InputError("facing: there is no junction ahead of the start")
        return [waypoint, *way], direction

    def _heading(self, facing: str | float | None) -> float | None:
        """None stands for a new random heading each time."""
        place = self.place
        if facing is None:
            if self.start is None:
                return None
            if self.start < place.stops:
                return place.bearing(RIGHT)
            ahead = place.xy[place.neighbours[self.start].max()] - place.xy[self.start]
            return math.atan2(ahead[1], ahead[0])
        if isinstance(facing, str):
            return place.bearing(DIRECTIONS.index(facing))
        return math.radians(facing)


def _only(place: Place, spot: Any) -> int:
    found = place.find(spot)
    if len(found) != 1:
        raise InputError(f"{len(found)} cells are marked {spelt(spot)!r}, and it must be one")
    return int(found[0])
