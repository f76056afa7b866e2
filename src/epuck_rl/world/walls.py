"""Walls as line segments, and the two questions asked of them: what a ray hits, what is near."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from epuck_rl.world.maps import OccupancyMap

MAX_BUCKETS_ACROSS = 1000


class Walls(NamedTuple):
    """Segments filed in square buckets, so that a question looks only at those nearby."""

    filed: np.ndarray
    """x0, y0, x1, y1, bucket after bucket. Free space lies to the left of each segment."""
    buckets: np.ndarray
    """For each row and column of buckets, where its segments start and end in `filed`."""
    left: float
    bottom: float
    size: float


def file_walls(segments: np.ndarray, bucket_size: float) -> Walls:
    low = np.minimum(segments[:, :2], segments[:, 2:])
    high = np.maximum(segments[:, :2], segments[:, 2:])
    size = float(max(bucket_size, (high.max(0) - low.min(0)).max() / MAX_BUCKETS_ACROSS))
    corner = low.min(0) - size / 2
    first = ((low - 1e-9 - corner) // size).astype(int)
    last = ((high + 1e-9 - corner) // size).astype(int)
    columns, rows = last.max(0) + 1
    # Each segment goes into every bucket of its bounding box.
    wide, tall = (last - first + 1).T
    owner = np.repeat(np.arange(len(segments)), wide * tall)
    nth = np.arange(len(owner)) - np.repeat(np.cumsum(wide * tall) - wide * tall, wide * tall)
    bucket = (first[owner, 1] + nth // wide[owner]) * columns + first[owner, 0] + nth % wide[owner]
    counts = np.bincount(bucket, minlength=rows * columns)
    spans = np.stack([np.cumsum(counts) - counts, np.cumsum(counts)], 1).astype(np.uint32)
    filed = segments[owner[np.argsort(bucket, kind="stable")]]
    return Walls(filed, spans.reshape(rows, columns, 2), float(corner[0]), float(corner[1]), size)


def outline(grid: OccupancyMap) -> np.ndarray:
    """The border of a map's free space, with straight stretches merged into single segments."""
    free = np.pad(grid.free, 1).astype(np.int8)
    pieces = []
    for side in (1, -1):
        y, x0, x1 = _stretches(np.equal(np.diff(free, axis=0)[:, 1:-1], side))
        pieces.append(np.stack([x0, y, x1, y] if side == 1 else [x1, y, x0, y], 1))
        x, y0, y1 = _stretches(np.equal(np.diff(free, axis=1)[1:-1].T, side))
        pieces.append(np.stack([x, y1, x, y0] if side == 1 else [x, y0, x, y1], 1))
    return grid.to_world(np.concatenate(pieces).reshape(-1, 2) * grid.resolution).reshape(-1, 4)


def _stretches(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, start and end of every run of true values."""
    change = np.diff(np.pad(mask, ((0, 0), (1, 1))).astype(np.int8))
    row, start = np.nonzero(change == 1)
    return row, start, np.nonzero(change == -1)[1]


@njit(cache=True, error_model="numpy", forceinline=True)
def cast(walls: Walls, x: float, y: float, dx: float, dy: float, reach: float) -> tuple[float, int]:
    """How far a ray in the unit direction (dx, dy) goes, and the row of `filed` it hits, or -1."""
    filed, buckets, left, bottom, size = walls
    across, up = (x - left) / size, (y - bottom) / size
    column, row = math.floor(across), math.floor(up)
    # How far along the ray the next column and the next row of buckets begin.
    per_column, per_row = size / max(abs(dx), 1e-12), size / max(abs(dy), 1e-12)
    to_column = per_column * (column + 1 - across if dx >= 0 else across - column)
    to_row = per_row * (row + 1 - up if dy >= 0 else up - row)
    nearest, hit = reach, -1
    while 0 <= row < buckets.shape[0] and 0 <= column < buckets.shape[1]:
        for wall in range(buckets[row, column, 0], buckets[row, column, 1]):
            from_x, from_y = filed[wall, 0] - x, filed[wall, 1] - y
            along_x, along_y = filed[wall, 2] - filed[wall, 0], filed[wall, 3] - filed[wall, 1]
            facing = dx * along_y - dy * along_x
            distance = from_x * along_y - from_y * along_x
            share = from_x * dy - from_y * dx
            # Both are still multiplied by `facing`, so that only a hit pays for the division.
            if (
                (distance >= 0)
                & (distance < nearest * facing)
                & (-1e-12 <= share <= facing + 1e-12)
            ):
                nearest, hit = distance / facing, np.int64(wall)  # type: ignore[assignment]
        if nearest <= min(to_column, to_row):
            break
        if to_column < to_row:
            column += 1 if dx >= 0 else -1
            to_column += per_column
        else:
            row += 1 if dy >= 0 else -1
            to_row += per_row
    return nearest, hit


@njit(cache=True, error_model="numpy", forceinline=True)
def clearance(walls: Walls, x: float, y: float, reach: float) -> float:
    """The distance from a point to the nearest wall, or `reach` if none is nearer."""
    filed, buckets, left, bottom, size = walls
    last_row = min(int((y + reach - bottom) / size), buckets.shape[0] - 1)
    last_column = min(int((x + reach - left) / size), buckets.shape[1] - 1)
    nearest = reach * reach
    for row in range(max(int((y - reach - bottom) / size), 0), last_row + 1):
        for column in range(max(int((x - reach - left) / size), 0), last_column + 1):
            for wall in range(buckets[row, column, 0], buckets[row, column, 1]):
                to_x, to_y = x - filed[wall, 0], y - filed[wall, 1]
                along_x, along_y = filed[wall, 2] - filed[wall, 0], filed[wall, 3] - filed[wall, 1]
                share = (to_x * along_x + to_y * along_y) / (along_x**2 + along_y**2)
                share = min(max(share, 0.0), 1.0)
                nearest = min(
                    nearest, (to_x - share * along_x) ** 2 + (to_y - share * along_y) ** 2
                )
    return reach if nearest == reach * reach else math.sqrt(nearest)


@njit(cache=True)
def clear_share(walls: Walls, starts: np.ndarray, ends: np.ndarray, radius: float) -> np.ndarray:
    """How much of each straight way, from 0 to 1, a disc can go before it closes in on a wall."""
    shares = np.ones(len(starts))
    for way in range(len(starts)):
        x, y = starts[way, 0], starts[way, 1]
        dx, dy = ends[way, 0] - x, ends[way, 1] - y
        samples = int(8 * math.hypot(dx, dy) / radius) + 1
        before = 0.0
        for sample in range(samples + 1):
            room = clearance(walls, x + dx * sample / samples, y + dy * sample / samples, radius)
            if room < before:
                shares[way] = (sample - 1) / samples
                break
            before = room
    return shares


@njit(cache=True)
def fits(walls: Walls, points: np.ndarray, radius: float) -> np.ndarray:
    """Whether a disc at each point keeps clear of the walls."""
    clear = np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        clear[point] = clearance(walls, points[point, 0], points[point, 1], radius) >= radius
    return clear
