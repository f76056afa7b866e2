"""A* on a reward map."""

import heapq
import itertools
import math
from collections.abc import Sequence

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import interpolate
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
    scaled, firsts = grid.steadied(movements, 0.1)
    lengths = np.linalg.norm(np.diff(scaled, axis=0), axis=1)
    lengths[firsts[1:] - 1] = 0
    along = np.r_[0, lengths.cumsum()]
    points = grid.low + grid.sides * interpolate(np.arange(1 / 16, along[-1], 1 / 8), along, scaled)
    cells, centres = grid.cells(points), grid.centres(np.arange(grid.size))
    sums = np.column_stack([np.bincount(cells, axis, grid.size) for axis in points.T])
    return (centres + sums) / (1 + np.bincount(cells, minlength=grid.size))[:, None]


def a_star(
    successors: np.ndarray,
    prices: np.ndarray,
    ahead: np.ndarray,
    starts: list[int],
    goals: set[int],
) -> tuple[list[int], float]:
    """The cheapest chain of states from any start to any goal, and its cost.

    `successors` and `prices` are states x moves; a move that does not exist has an infinite price.
    `ahead` must never be more than the true cost from each state on.
    """
    estimates, spent, came_from = ahead.tolist(), [math.inf] * len(ahead), dict[int, int]()
    for start in starts:
        spent[start] = 0.0
    frontier = sorted((estimates[start], 0.0, start) for start in starts)
    while frontier:
        _, so_far, state = heapq.heappop(frontier)
        if state in goals:
            chain = [state]
            while chain[-1] in came_from:
                chain.append(came_from[chain[-1]])
            return chain[::-1], so_far
        if so_far > spent[state]:
            continue
        for to, price in zip(successors[state].tolist(), prices[state].tolist(), strict=True):
            if price < math.inf and (total := so_far + price) < spent[to]:
                spent[to], came_from[to] = total, state
                heapq.heappush(frontier, (total + estimates[to], total, to))
    raise InputError("no path leads from the start to the goal")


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
        self.successors = np.arange(grid.size)[:, None] + np.array(moves) @ grid.strides
        self.indices = np.indices(grid.shape).reshape(costs.ndim, -1).T

    def search(self, start: int, goal: int) -> tuple[list[int], float]:
        """The cheapest chain of cells, and its cost."""
        # No path can cost less than a straight one through the cheapest cells.
        ahead = self.cheapest * np.linalg.norm(self.indices - self.indices[goal], axis=1)
        return a_star(self.successors, self.prices, ahead, [start], {goal})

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
