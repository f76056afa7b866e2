"""A box of cells in 2D or 3D. Cells are numbered in C order, and a move crosses one face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import AXES, without_tremor

DEFAULT_CELLS = {2: 1_500, 3: 5_000}
MAX_CELLS = 250_000
# The exact solver keeps this many numbers: the cells, times those in one cut across the grid.
MAX_NUMBERS = 125_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    low: np.ndarray
    high: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def around(
        cls,
        points: np.ndarray,
        shape: Sequence[int] | None = None,
        bounds: Sequence[float] | None = None,
    ) -> "Grid":
        """By default, nearly cubic cells that cover the points with some room to spare."""
        dimensions = points.shape[1]
        if shape and len(shape) != dimensions:
            raise InputError(f"the grid is {len(shape)}D, but the demonstrations are {dimensions}D")
        if shape and (size := math.prod(shape)) > min(MAX_CELLS, MAX_NUMBERS * max(shape) // size):
            raise InputError("the grid is past the limit of 500 x 500 cells, or 41 x 41 x 41")
        low, extent = points.min(axis=0), np.ptp(points, axis=0)
        if bounds:
            if len(bounds) != 2 * dimensions or min(np.subtract(bounds[1::2], bounds[::2])) <= 0:
                order = ",".join(f"{a}min,{a}max" for a in AXES[:dimensions]).upper()
                raise InputError(f"bounds: expected {order}")
            low, high = np.array(bounds[::2], float), np.array(bounds[1::2], float)
        else:
            margin = _margin(extent, shape)
            low, high = low - margin, low + extent + margin
        if not shape:
            side = (np.prod(high - low) / DEFAULT_CELLS[dimensions]) ** (1 / dimensions)
            shape = np.clip(np.round((high - low) / side), 1, 200).astype(int).tolist()
        return cls(low, high, tuple(shape or ()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def sides(self) -> np.ndarray:
        """The size of one cell along each axis."""
        return (self.high - self.low) / self.shape

    @property
    def strides(self) -> np.ndarray:
        """What one move along each axis adds to a cell's number."""
        return np.cumprod([1, *self.shape[:0:-1]])[::-1]

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """Points in cells from the low corner."""
        return (points - self.low) / self.sides

    def holds(self, points: np.ndarray) -> np.ndarray:
        return ((points >= self.low) & (points <= self.high)).all(axis=-1)

    def check(self, points: np.ndarray, what: str) -> None:
        if points.shape[1] != len(self.shape):
            raise InputError(f"{what} is {points.shape[1]}D, but the grid is {len(self.shape)}D")
        for point in points[~self.holds(points)][:1]:
            spans = zip(AXES, self.low, self.high, strict=False)
            box = ", ".join(f"{axis} {low:.6g} to {high:.6g}" for axis, low, high in spans)
            at = ",".join(f"{value:g}" for value in point)
            raise InputError(f"{what} at {at} is outside the grid, which spans {box}")

    def cells(self, points: np.ndarray) -> np.ndarray:
        """The cell of each point, or the nearest cell of one that is outside."""
        indices = np.moveaxis(self._indices(self.scaled(points)), -1, 0)
        return np.ravel_multi_index(tuple(indices), self.shape)

    def centres(self, cells: np.ndarray) -> np.ndarray:
        return self.low + (np.column_stack(np.unravel_index(cells, self.shape)) + 0.5) * self.sides

    def neighbours(self) -> np.ndarray:
        """Cells x moves, in the order -x, +x, -y, +y, -z, +z; -1 where a move leaves the grid."""
        padded = np.pad(np.arange(self.size).reshape(self.shape), 1, constant_values=-1)
        inner = (slice(1, -1),) * len(self.shape)
        rolls = [(-step, axis) for axis in range(len(self.shape)) for step in (-1, 1)]
        return np.column_stack([np.roll(padded, *roll)[inner].ravel() for roll in rolls])

    def walks(self, movements: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The cells that each movement passes through, face by face, however it was sampled."""
        scaled, firsts = self.steadied(movements, 0.5)
        indices = self._indices(scaled)
        change = np.diff(indices, axis=0)
        change[firsts[1:] - 1] = 0
        # One entry for each face that a segment crosses, in the order of crossing.
        segment, axis = np.nonzero(change)
        faces = np.abs(change[segment, axis])
        nth = np.arange(faces.sum()) - np.repeat(faces.cumsum() - faces, faces)
        segment, axis = np.repeat(segment, faces), np.repeat(axis, faces)
        sign = np.sign(change[segment, axis])
        face = indices[segment, axis] + sign * nth + (sign > 0)
        before, after = scaled[segment, axis], scaled[segment + 1, axis]
        order = np.lexsort(((face - before) / (after - before), segment))
        moves = np.split((sign * self.strides[axis])[order], np.searchsorted(segment, firsts[1:]))
        starts = (indices[firsts] @ self.strides)[:, None]
        return [np.concatenate(walk).cumsum() for walk in zip(starts, moves, strict=True)]

    def steadied(
        self, movements: Sequence[np.ndarray], tremor: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scaled points without steps shorter than `tremor`, and where each movement begins."""
        parts = [self.scaled(points) for points in movements]
        parts = [points[np.append(without_tremor(points, tremor), -1)] for points in parts]
        return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])

    def _indices(self, scaled: np.ndarray) -> np.ndarray:
        return np.clip(scaled, 0, np.subtract(self.shape, 1)).astype(int)


def _margin(extent: np.ndarray, shape: Sequence[int] | None) -> np.ndarray:
    if not shape:
        return np.full(len(extent), 0.12 * extent.max())
    if (extent + 1 == shape).all():  # the points are numbers of cells
        return np.full(len(extent), 0.5)
    return np.maximum(extent / np.maximum(np.subtract(shape, 1), 1) / 2, 0.06 * extent.max())
