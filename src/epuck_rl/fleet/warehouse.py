"""A warehouse as built from its task: the place, the stations and the robots."""

import math
from typing import NamedTuple

import numpy as np

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.fleet import layout
from epuck_rl.fleet.task_file import RobotEntry, WarehouseFile
from epuck_rl.world.grids import tiled_place
from epuck_rl.world.places import RIGHT, Place, cell_for
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene, build_place, naming
from epuck_rl.world.source import TaskSource

USUAL_ROBOTS = 8
MAX_ROBOT_CELLS = 250_000_000  # traffic keeps every robot's distance from every cell
CRUISE = 0.8  # of the top speed, as the pilot drives


class Robot(NamedTuple):
    name: str
    cell: int
    pose: Pose
    pace: float
    speed: float
    capacity: float


class Warehouse(Scene):
    crowded = True

    def __init__(
        self,
        file: WarehouseFile,
        source: TaskSource,
        profile: Profile,
        robots: int | None,
        seed: int,
        cell: float | None = None,
    ) -> None:
        self.name, self.robot, self.file, self.seed = source.name, profile, file, seed
        count = robots or len(file.fleet) or USUAL_ROBOTS
        if count > len(file.fleet) > 0:
            raise InputError(f"robots: the task's `fleet` has only {len(file.fleet)}")
        self.place = place = self._place(source, count, cell)
        self.lamps, self.start, self.facing = np.zeros((0, 4)), None, None
        self.starts = np.arange(place.stops)
        if 2 * count > place.stops:
            raise InputError(f"robots: {place.stops:,} cells have room for {place.stops // 2:,}")
        if count * place.stops > MAX_ROBOT_CELLS:
            limit = f"the limit of {MAX_ROBOT_CELLS:,}; give a larger --cell"
            raise InputError(f"robots: {count:,} times {place.stops:,} cells is over {limit}")
        self.stations = self._stations(count)
        """Each station's cell."""
        self.robots = self._robots(count)
        spare = min(count / 3, 2 * math.sqrt(count))  # idle robots, for the stations to choose from
        self.queue = file.queue or max(2, round((count - spare) / len(self.stations)))
        with naming("shelves"):
            self.shelves = self._shelves()
        self.cell_seconds = place.cell / (CRUISE * profile.max_speed)
        for change in file.changes:
            if change.robot not in (robot.name for robot in self.robots):
                raise InputError(f"changes: there is no robot {change.robot!r}")

    def draws(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(randomness.stream(self.seed, purpose))

    def _place(self, source: TaskSource, robots: int, cell: float | None) -> Place:
        radius, file = self.robot.radius, self.file.place
        if file is None:
            return tiled_place(layout.shelving(robots, self.draws("hall")), cell_for(radius, cell))
        sized = file.changed(cell=cell_for(radius, cell or file.cell))
        return build_place(sized, source, self.robot).region(None)

    def _cell(self, field: str, spot: object) -> int:
        with naming(field):
            cells = self.place.find(spot)
            if len(cells) != 1:
                raise InputError(f"{len(cells)} cells of the floor are marked {spot!r}, not one")
        return int(cells[0])

    def _stations(self, robots: int) -> dict[str, int]:
        given, place = self.file.stations, self.place
        if isinstance(given, dict):
            stations = {name: self._cell(f"stations.{name}", spot) for name, spot in given.items()}
            if len({name.casefold() for name in given}) < len(given):
                raise InputError("stations: two have the same name")
            return stations
        count = given or min(max(round(robots / 3), 1), math.isqrt(2 * place.stops))
        if 2 * count > place.stops:
            raise InputError(f"stations: {place.stops:,} cells have room for {place.stops // 2:,}")
        cells = layout.station_cells(place, count, self.draws("stations"))
        return {f"station_{number}": cell for number, cell in enumerate(cells)}

    def _robots(self, count: int) -> list[Robot]:
        paces = self.draws("paces").uniform(self.file.slowest, 1, count).round(2)
        entries = dict(list(self.file.fleet.items())[:count]) or {
            f"robot_{number}": RobotEntry(pace=pace, capacity=2 - number % 2)
            for number, pace in enumerate(paces)
        }
        starts = {
            name: self._cell(f"fleet.{name}.start", entry.start)
            for name, entry in entries.items()
            if entry.start is not None
        }
        if len(set(starts.values())) < len(starts):
            raise InputError("fleet: two robots start in the same cell")
        free = np.setdiff1d(self.starts, list(starts.values()))
        spare = iter(self.draws("starts").permutation(free).tolist())
        robots = []
        for name, entry in entries.items():
            cell = starts[name] if name in starts else next(spare)
            x, y = self.place.xy[cell].tolist()
            pose = x, y, self.place.bearing(RIGHT) + math.radians(entry.facing)
            speed = CRUISE * self.robot.max_speed * entry.pace
            robots.append(Robot(name, cell, pose, entry.pace, speed, entry.capacity))
        return robots

    def _shelves(self) -> np.ndarray:
        if self.file.shelves is None:
            cells = layout.beside_walls(self.place)
            others = np.setdiff1d(cells, list(self.stations.values()))
            return others if len(others) else cells
        cells = np.array([cell for spot in self.file.shelves for cell in self.place.find(spot)])
        if not len(cells):
            raise InputError("none is on the floor")
        return cells
