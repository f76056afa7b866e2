"""How well each cell is backed by demonstrations."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from epuck_rl.inverse.demonstrations import evenly_spaced
from epuck_rl.inverse.grid import Grid

# As a share of the grid's longest side: the furthest that a demonstration vouches for a cell.
MAX_REACH = 0.04
MAX_COMPARED = 30


def support_of(grid: Grid, walks: Sequence[np.ndarray], reach: float = np.inf) -> np.ndarray:
    """The number of walks within reach of each cell, as a share of that on a usual walk."""
    visited = np.concatenate([np.unique(walk) for walk in walks])
    counts = np.bincount(visited, minlength=grid.size).reshape(grid.shape).astype(float)
    reach = min(reach, MAX_REACH * (grid.high - grid.low).max())
    density = ndimage.gaussian_filter(counts, reach / grid.sides).ravel()
    return density / density[visited].mean()


def usual_gap(movements: Sequence[np.ndarray]) -> float:
    """How far a movement runs from the nearest other one: small for a precise demonstrator."""
    if len(movements) < 2:
        return 0.0
    step = -(-len(movements) // MAX_COMPARED)
    lines = np.array([evenly_spaced(points, 100) for points in movements[::step]])
    gaps = [
        cdist(line[::5], np.concatenate(np.delete(lines, k, axis=0))).min(axis=1)
        for k, line in enumerate(lines[:10])
    ]
    return float(np.mean(gaps))
