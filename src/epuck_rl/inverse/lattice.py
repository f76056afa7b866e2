"""Maximum causal entropy on a grid where every move succeeds: exact, for all goals at once.

A path's probability is then proportional to exp(reward), where entering cell s earns -cost[s]. The
sum over all paths from a to b is Z[a, b] * exp(cost[a]), where Z is the inverse of the matrix
diag(exp(cost)) - adjacency (Todorov's linearly solvable MDPs, 2006). That matrix is symmetric and
block tridiagonal in slabs of the grid, so one factorisation serves every start and every goal.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from epuck_rl.inverse.grid import Grid

# Sums over long paths are tiny. Scaling them up uses the upper half of the floating-point range.
LOG_SCALE = 660.0
SMALLEST = 1e-250
BATCH_NUMBERS = 12_000_000


class Lattice:
    def __init__(self, grid: Grid) -> None:
        # Slabs across the longest axis are the smallest.
        cells = np.arange(grid.size).reshape(grid.shape)
        self.slabs = np.moveaxis(cells, np.argmax(grid.shape), 0).reshape(max(grid.shape), -1)
        self.place = np.argsort(self.slabs.ravel())
        width = self.slabs.shape[1]
        neighbours = grid.neighbours()[self.slabs[0]]
        inside = (neighbours >= 0) & (self.place[neighbours] < width)
        self.within = np.zeros((width, width), order="F")
        self.within[np.nonzero(inside)[0], self.place[neighbours[inside]]] = -1.0

    def factorise(self, costs: np.ndarray) -> list[np.ndarray]:
        """The inverse of each slab's Schur complement; only its upper triangle is meaningful."""
        inverses: list[np.ndarray] = []
        for diagonal in np.exp(costs[self.slabs]):
            block = self.within - inverses[-1] if inverses else self.within.copy(order="F")
            block[np.diag_indices_from(block)] += diagonal
            factor, _ = lapack.dpotrf(block, clean=False, overwrite_a=True)
            inverses.append(lapack.dpotri(factor, overwrite_c=True)[0])
        return inverses

    def path_sums(self, inverses: list[np.ndarray], places: np.ndarray) -> np.ndarray:
        """Columns of Z, scaled up, for `places` in ascending order. Rows are places too."""
        count, width = self.slabs.shape
        sums = np.zeros((count * width, len(places)))
        sums[places, np.arange(len(places))] = math.exp(LOG_SCALE)
        slabs = sums.reshape(count, width, -1)
        for k, inverse in enumerate(inverses):
            if begun := np.searchsorted(places, (k + 1) * width):
                arriving = slabs[k, :, :begun] + (slabs[k - 1, :, :begun] if k else 0.0)
                slabs[k, :, :begun] = blas.dsymm(1.0, inverse, arriving.T, side=1).T
        for k in reversed(range(count - 1)):
            slabs[k] += blas.dsymm(1.0, inverses[k], slabs[k + 1].T, side=1).T
        return sums


def step_costs(rewards: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The cost of a move into each cell, and its derivative in the cell's reward.

    A map's reward is what crossing a cell is worth with all the ways of crossing it summed: among
    cells of reward r, the sum over paths shrinks by exp(r) for each cell along an axis. A planner
    that follows one path needs this figure; by the cost of a move it would cut every corner.
    """
    total = 2 * np.cosh(rewards) + 2 * (dimensions - 1)
    return np.log(total), 2 * np.sinh(rewards) / total


def soft_values(grid: Grid, rewards: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """Goals x cells: log Z, which differs from the soft value by the same amount for every goal."""
    lattice = Lattice(grid)
    inverses = lattice.factorise(step_costs(rewards, len(grid.shape))[0])
    places, column = np.unique(lattice.place[goals], return_inverse=True)
    sums = lattice.path_sums(inverses, places)[lattice.place][:, column]
    return np.log(np.maximum(sums.T, SMALLEST)) - LOG_SCALE


class LatticeLikelihood:
    """The log-likelihood of walks given their ends, and its gradient in the rewards (all < 0)."""

    def __init__(self, grid: Grid, walks: Sequence[np.ndarray]) -> None:
        self.lattice, self.dimensions, self.walks = Lattice(grid), len(grid.shape), walks

    def __call__(self, rewards: np.ndarray) -> tuple[float, np.ndarray]:
        costs, slopes = step_costs(rewards, self.dimensions)
        inverses = self.lattice.factorise(costs)
        while not (sums := self._over_all_paths(inverses)):
            # Many hundred cells from end to end are beyond floating point: take them in legs.
            half = max(map(len, self.walks)) // 2 + 1
            legs = [(walk[:half], walk[half - 1 :]) for walk in self.walks]
            self.walks = [leg for pair in legs for leg in pair if len(leg) > 1]
        log_sum, passing = sums
        visits = np.bincount(np.concatenate(self.walks), minlength=len(costs))
        return -(visits @ costs) - log_sum, (np.exp(costs) * passing - visits) * slopes

    def _over_all_paths(self, inverses: list[np.ndarray]) -> tuple[float, np.ndarray] | None:
        """Summed over walks from a to b: log Z[a,b], and Z[a,s] Z[s,b] / Z[a,b] for each s."""
        place, width = self.lattice.place, self.lattice.slabs.shape[1]
        all_ends = place[np.array([(walk[0], walk[-1]) for walk in self.walks])]
        log_sum, passing = 0.0, np.zeros(len(place))
        batch = max(1, BATCH_NUMBERS // (2 * len(place)))
        for ends in np.split(all_ends, range(batch, len(all_ends), batch)):
            places = np.unique(ends)
            sums = self.lattice.path_sums(inverses, places)
            start, goal = np.searchsorted(places, ends).T
            between = sums[ends[:, 0], goal]
            if between.min() < SMALLEST:
                return None
            log_sum += (np.log(between) - LOG_SCALE).sum()
            scale = np.exp(-0.5 * (np.log(between) + LOG_SCALE))
            for slab, total in zip(
                sums.reshape(-1, width, len(places)), passing.reshape(-1, width), strict=True
            ):
                total += np.einsum("ij,ij->i", slab[:, start] * scale, slab[:, goal] * scale)
        return log_sum, passing[place]
