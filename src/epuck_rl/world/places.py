"""A place: its walls, and the waypoints between which a robot may drive."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from epuck_rl.errors import InputError, suggestion
from epuck_rl.world.maps import OccupancyMap
from epuck_rl.world.walls import Walls

DIRECTIONS = ("up", "right", "down", "left")
UP, RIGHT, DOWN, LEFT = range(4)
# In robot radii. The textbook's corridors are 0.115 m wide for an e-puck of radius 0.037 m.
DEFAULT_CELL = 3.1
SAFE_RADIUS = 1.3


@dataclass(frozen=True)
class Place:
    map: OccupancyMap
    segments: np.ndarray
    """Each wall as x0, y0, x1, y1, with free space on its left."""
    walls: Walls
    cell: float
    """The side of a cell, or the width of a corridor, in metres."""
    xy: np.ndarray
    """The waypoints, in metres in the map frame."""
    neighbours: np.ndarray
    """The next waypoint up, right, down and left of each, or -1."""
    stops: int
    """The first so many waypoints are cells or junctions. The rest are bends in corridors."""
    tiles: np.ndarray | None = None
    """In a place made of cells, each waypoint's column and row, counted from the top left."""
    names: dict[str, np.ndarray] = field(default_factory=dict)
    """The waypoints that bear each mark or junction name."""

    def bearing(self, direction: int) -> float:
        """The heading, in the map frame, of a robot that faces up, right, down or left."""
        return self.map.origin[2] + (RIGHT - direction) * math.pi / 2

    def direction(self, heading: float) -> int:
        return (RIGHT - round((heading - self.map.origin[2]) / (math.pi / 2))) % 4

    def nearest(self, point: Any) -> int:
        return int(np.argmin(np.square(self.xy - point[:2]).sum(1)))

    def point(self, spot: Any) -> np.ndarray:
        """Where a name or a pair of coordinates is, in metres.

        Pairs are column and row on a grid, corridor widths among corridors, and metres on a map.
        """
        if (pair := coordinates(spot)) is None:
            return self.xy[self.find(spot)].mean(0)
        if self.map.tiled:
            rows = len(self.map.occupancy)
            return np.array([pair[0] + 0.5, rows - pair[1] - 0.5]) * self.cell
        return pair if self.tiles is not None else pair * self.cell

    def find(self, spot: Any) -> np.ndarray:
        """The waypoints with this name, or the one at these coordinates."""
        if coordinates(spot) is None:
            if str(spot).lower() in self.names:
                return self.names[str(spot).lower()]
            hint = suggestion(str(spot), self.names) if self.names else "give it as X,Y"
            raise InputError(f"nothing in the place is called {spot!r}; {hint}")
        point = self.point(spot)
        if not self.map.is_free(point):
            raise InputError(f"{spelt(spot)} is inside a wall, or off the known map")
        waypoint = self.nearest(point)
        within = self.cell * (0.71 if self.map.tiled else 1.0)
        if math.dist(self.xy[waypoint], point) > within:
            raise InputError(f"{spelt(spot)} cannot be reached from the start")
        return np.array([waypoint])

    def label(self, waypoint: int) -> str:
        """A waypoint as the task file would name it."""
        if self.tiles is None:
            return next((name for name, at in self.names.items() if waypoint in at), "a bend")
        return spelt(self.tiles[waypoint] if self.map.tiled else self.xy[waypoint].round(3))

    @cached_property
    def links(self) -> csr_matrix:
        """The distance from each waypoint to each of its neighbours."""
        here, direction = np.nonzero(self.neighbours >= 0)
        there = self.neighbours[here, direction]
        lengths = np.hypot(*(self.xy[here] - self.xy[there]).T)
        return csr_matrix((lengths, (here, there)), shape=(len(self.xy),) * 2)

    def route(self, start: int, end: int, closed: set[tuple[int, int]]) -> list[int]:
        """The shortest way, both ends included, that uses no closed link; empty if none does."""
        links = self.links.copy()
        for here, there in closed:
            links[here, there] = np.inf
        distances, towards_end = csgraph.dijkstra(links.T, indices=end, return_predecessors=True)
        if not np.isfinite(distances[start]):
            return []
        route = [start]
        while route[-1] != end:
            route.append(int(towards_end[route[-1]]))
        return route

    def region(self, waypoint: int | None) -> "Place":
        """Only what can be reached from this waypoint; with None, the largest connected part."""
        part = csgraph.connected_components(self.links, directed=False)[1]
        kept = part == (np.bincount(part).argmax() if waypoint is None else part[waypoint])
        # The extra -1 at the end is what a missing neighbour looks up.
        number = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return replace(
            self,
            xy=self.xy[kept],
            neighbours=number[self.neighbours[kept]],
            stops=int(kept[: self.stops].sum()),
            tiles=None if self.tiles is None else self.tiles[kept],
            names={name: number[at[kept[at]]] for name, at in self.names.items()},
        )


def coordinates(spot: Any) -> np.ndarray | None:
    """The two numbers of `[x, y]` or `x,y`; None for a name."""
    parts = spot.split(",") if isinstance(spot, str) else spot
    if isinstance(spot, str) and (len(parts) == 1 or spot == ","):
        return None
    try:
        pair = np.array([float(part) for part in parts])
    except (TypeError, ValueError):
        pair = np.array([])
    if pair.shape != (2,) or not (np.abs(pair) < 1e9).all():
        raise InputError(f"expected a name or two numbers X,Y, not {spot!r:.60}")
    return pair


def spelt(spot: Any) -> str:
    pair = coordinates(spot)
    return str(spot) if pair is None else f"{pair[0]:g},{pair[1]:g}"


def cell_for(radius: float, cell: float | None) -> float:
    """The size of a cell or corridor with walls at its edge, for a robot of this radius."""
    if cell is None:
        return round(DEFAULT_CELL * radius, 3)
    if cell < 2 * SAFE_RADIUS * radius:
        needed = math.ceil(2000 * SAFE_RADIUS * radius) / 1000
        raise InputError(f"cell: the robot does not fit in {cell:g} m; it needs {needed:g} m")
    return cell
