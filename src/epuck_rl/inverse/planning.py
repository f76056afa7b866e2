"""A* on a reward map."""

import heapq
import itertools
import math
from collections.abc import Sequence

import numpy as np

from epuck_rl.inverse.demonstrations import distances_along, evenly_spaced, without_tremor
from epuck_rl.inverse.grid import Grid


def costs_of(rewards: np.ndarray) -> np.ndarray:
    """What a path pays to cross each cell.

    Where a reward is zero or more, circling there for ever would be best and no path would be
    optimal. So such a map is first lowered until its best cell costs a tenth of its range.
    """
    best = rewards.max()
    return -rewards if best < 0 else best - rewards + (0.1 * np.ptp(rewards) or 1.0)


def anchors_of(grid: Grid, movements: Sequence[np.ndarray]) -> np.ndarray:
    """Where a path crosses each cell: at the mean of what was demonstrated there, or the centre.

    In a coarse grid, an obstacle may cover a cell's centre and leave the rest of it free.
    """
    sums, counts = grid.centres(np.arange(grid.size)), np.ones(grid.size)
    for points in movements:
        points = points[np.r_[without_tremor(grid.scaled(points), 0.1), -1]]
        points = evenly_spaced(points, 2 + int(8 * distances_along(grid.scaled(points))[-1]))
        np.add.at(sums, cells := grid.cells(points), points)
        np.add.at(counts, cells, 1)
    return sums / counts[:, None]


class Planner:
    """Moves go to any touching cell, and cost their length times the dearest cell they touch.

    A diagonal move touches every cell of its box, so it cannot cut an obstacle's corner.
    """

    def __init__(self, grid: Grid, rewards: np.ndarray, anchors: np.ndarray) -> None:
        self.grid, self.anchors = grid, anchors
        costs = costs_of(rewards).reshape(grid.shape)
        self.cheapest = float(costs.min())
        padded = np.pad(costs, 1, constant_values=np.inf)
        axes, inner = tuple(range(costs.ndim)), (slice(1, -1),) * costs.ndim
        moves = [move for move in itertools.product((-1, 0, 1), repeat=costs.ndim) if any(move)]
        beside = {move: np.roll(padded, np.negative(move), axes)[inner].ravel() for move in moves}
        prices = []
        for move in moves:
            box = itertools.product(*({0, step} for step in move))
            dearest = np.max([beside[corner] for corner in box if any(corner)], axis=0)
            prices.append(dearest * np.linalg.norm(move))
        self.prices = np.column_stack(prices)
        self.offsets = np.array(moves) @ grid.strides
        self.indices = np.indices(grid.shape).reshape(costs.ndim, -1).T

    def search(self, start: int, goal: int) -> tuple[list[int], float]:
        """The cheapest chain of cells, and its cost."""
        # No path can cost less than a straight one through the cheapest cells.
        ahead = (self.cheapest * np.linalg.norm(self.indices - self.indices[goal], axis=1)).tolist()
        offsets = self.offsets.tolist()
        spent, came_from = [math.inf] * self.grid.size, {}
        spent[start] = 0.0
        frontier = [(ahead[start], 0.0, start)]
        while (best := heapq.heappop(frontier))[2] != goal:
            _, so_far, cell = best
            if so_far > spent[cell]:
                continue
            for offset, price in zip(offsets, self.prices[cell].tolist(), strict=True):
                if price < math.inf and (total := so_far + price) < spent[to := cell + offset]:
                    spent[to], came_from[to] = total, cell
                    heapq.heappush(frontier, (total + ahead[to], total, to))
        chain = [goal]
        while chain[-1] != start:
            chain.append(came_from[chain[-1]])
        return chain[::-1], spent[goal]

    def plan(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """Points from the very start to the very goal, one in each cell of the cheapest chain."""
        self.grid.check(start[None], "the start")
        self.grid.check(goal[None], "the goal")
        chain, _ = self.search(*self.grid.cells(np.array([start, goal])).tolist())
        anchors = self.anchors[chain[1:-1]]
        path = np.vstack([start, anchors, goal])
        # Round off the steps of the grid, keeping each point near its anchor.
        slack = 0.15 * self.grid.sides
        for _ in range(4):
            smooth = (path[:-2] + 2 * path[1:-1] + path[2:]) / 4
            path[1:-1] = np.clip(smooth, anchors - slack, anchors + slack)
        return path
