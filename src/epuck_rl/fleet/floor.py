"""The cells that a fleet drives on: which are closed, and how far it is to each."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from epuck_rl.errors import InputError
from epuck_rl.world.places import DOWN, LEFT, RIGHT, UP, Place

# What a move costs: with the flow of its row or column, against it, and against it in an aisle.
STEP, AGAINST, WRONG_WAY = 4, 6, 40
FAR = 2**30
CACHE_BYTES = 200_000_000


class Floor:
    def __init__(self, place: Place) -> None:
        self.place, self.cells = place, len(place.xy)
        self.costs = _lane_costs(place)
        self._ones, self._no_tolls = np.ones_like(self.costs), np.zeros(self.cells, np.int32)
        self.cell_at = functools.lru_cache(maxsize=100_000)(self._cell_at)
        self.distances = functools.lru_cache(CACHE_BYTES // (4 * self.cells))(self._distances)
        self.kept_out: tuple[int, ...] = ()
        self.solid: tuple[int, ...] = ()
        self.moves = place.neighbours.astype(np.int32)
        """The cell that each move from each cell leads to, or -1 where it is not allowed."""

    def close(self, kept_out: tuple[int, ...], solid: tuple[int, ...]) -> None:
        """Close these cells, and open all others."""
        if (kept_out, solid) == (self.kept_out, self.solid):
            return
        if not all(0 <= cell < self.cells for cell in (*kept_out, *solid)):
            raise InputError(f"the cells of this floor are 0 to {self.cells - 1}")
        self.kept_out, self.solid, neighbours = kept_out, solid, self.place.neighbours
        out, shut = (np.isin(np.arange(self.cells), cells) for cells in (kept_out, solid))
        barred = shut[:, None] | shut[neighbours] | (out[neighbours] & ~out[:, None])
        self.moves = np.where(barred, -1, neighbours).astype(np.int32)
        self.distances.cache_clear()

    def _cell_at(self, x: float, y: float) -> int:
        cell = self.place.nearest((x, y))
        if math.dist(self.place.xy[cell], (x, y)) > 2 * self.place.cell:
            raise InputError(f"{x:g},{y:g} is not on the floor")
        return cell

    def _distances(self, goal: int) -> np.ndarray:
        """The number of moves from each cell to this one, or FAR."""
        return self._spread(np.array([goal]), self._ones, self._no_tolls)

    def route_costs(self, goal: int, tolls: np.ndarray) -> np.ndarray:
        """The cost of the way from each cell, by the lanes and with a toll for entering a cell."""
        return self._spread(np.array([goal]), self.costs, tolls.astype(np.int32))

    def _spread(self, goals: np.ndarray, costs: np.ndarray, tolls: np.ndarray) -> np.ndarray:
        return _spread(self.place.neighbours, self.moves, costs, tolls, goals.astype(np.int64))

    def depths(self) -> np.ndarray:
        """How far each cell is into a dead end or a kept-out area; 0 for the rest."""
        usable = ~np.isin(np.arange(self.cells), (*self.kept_out, *self.solid))
        core = np.flatnonzero(_without_dead_ends(self.moves, usable))
        return self._spread(core, self.costs, self._no_tolls)

    def near(self, points: Sequence[Sequence[float]], reach: float) -> list[int]:
        """The cells whose middle is within reach of any of the points."""
        within = [np.hypot(*(self.place.xy - point[:2]).T) <= reach for point in points]
        return np.flatnonzero(np.any(within, axis=0)).tolist()


def _lane_costs(place: Place) -> np.ndarray:
    """Rows and columns flow one way by turns, so that robots seldom meet head on."""
    assert place.tiles is not None
    costs, cells = np.full(place.neighbours.shape, STEP, np.int32), np.arange(len(place.xy))
    for forth, back, sides, axis in ((RIGHT, LEFT, [UP, DOWN], 1), (DOWN, UP, [LEFT, RIGHT], 0)):
        narrow, line = (place.neighbours[:, sides] < 0).all(1), place.tiles[:, axis]
        # Aisles take turns among themselves, and other lines keep step with the aisle before them.
        aisles = np.unique(line[narrow]) if narrow.any() else np.zeros(1, int)
        before = (np.searchsorted(aisles, line, "right") - 1).clip(0)
        against = np.where((before + line - aisles[before]) % 2, forth, back)
        in_aisle = narrow | narrow[place.neighbours[cells, against]]
        costs[cells, against] = np.where(in_aisle, WRONG_WAY, AGAINST)
    return costs


@njit(cache=True)
def _spread(
    neighbours: np.ndarray,
    moves: np.ndarray,
    costs: np.ndarray,
    tolls: np.ndarray,
    goals: np.ndarray,
) -> np.ndarray:
    """Shortest ways to the goals, by Bellman and Ford with a queue."""
    cells = len(moves)
    distance, queue = np.empty(cells, np.int32), np.empty(cells + 1, np.int64)
    queued = np.zeros(cells, np.bool_)
    for cell in range(cells):
        distance[cell] = FAR
    first = last = 0
    for goal in goals:
        distance[goal], queue[last], queued[goal] = 0, goal, True
        last += 1
    while first != last:
        cell = queue[first]
        first, queued[cell] = first + 1 if first < cells else 0, False
        for way in range(4):
            other, back = neighbours[cell, way], way ^ 2
            if other >= 0 and moves[other, back] == cell:
                through = distance[cell] + costs[other, back] + tolls[cell]
                if through < distance[other]:
                    distance[other] = through
                    if not queued[other]:
                        queue[last], queued[other] = other, True
                        last = last + 1 if last < cells else 0
    return distance


def _without_dead_ends(moves: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Peel off cells with one way out until none is left. Of a tree, its middle remains."""
    core, exits = usable.copy(), (moves >= 0).sum(1)
    ends = np.flatnonzero(core & (exits == 1)).tolist()
    for cell in ends:
        if exits[cell] == 1:
            core[cell] = False
            (mouth,) = (other for other in moves[cell].tolist() if other >= 0 and core[other])
            exits[mouth] -= 1
            if exits[mouth] == 1:
                ends.append(mouth)
    return core
