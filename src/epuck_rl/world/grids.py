"""Places made of square cells: ASCII grids, MovingAI maps, and a lattice laid over a Nav2 map."""

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.world.maps import OccupancyMap, tiled_map
from epuck_rl.world.places import DOWN, LEFT, RIGHT, SAFE_RADIUS, UP, Place, spelt
from epuck_rl.world.walls import clear_share, file_walls, fits, outline

MAX_CELLS = 16_000_000
WALL, FLOOR = "#", ". "


def ascii_place(text: str, cell: float) -> Place:
    """`#` is a wall, `.` is floor, and any other character is floor that bears that mark."""
    rows = [line.rstrip() for line in text.lower().splitlines() if line.strip()]
    if all(not row[1::2].strip() for row in rows):  # written with a space between the cells
        rows = [row[::2] for row in rows]
    if len(rows) == 1 and " " in rows[0]:
        raise InputError("place.grid: write `grid: |`, with each row on a line of its own below")
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(f"place.grid: row {number} has {len(row)} cells, not {len(rows[0])}")
    letters = np.array([list(row) for row in rows])
    place = tiled_place(letters != WALL, cell)
    marks = letters[letters != WALL]
    for mark in sorted(set(marks) - set(FLOOR)):
        place.names[str(mark)] = np.flatnonzero(marks == mark)
    return place


def tiled_place(free: np.ndarray, cell: float) -> Place:
    """One waypoint in each free cell, numbered row by row from the top left."""
    if not free.any():
        raise InputError("place: there is no free cell")
    _check_size(free.size)
    grid = tiled_map(free, cell)
    tiles, neighbours = _join(free)
    xy = np.stack([tiles[:, 0] + 0.5, len(free) - tiles[:, 1] - 0.5], 1) * cell
    segments = outline(grid)
    return Place(grid, segments, file_walls(segments, cell), cell, xy, neighbours, len(xy), tiles)


def lattice_place(
    grid: OccupancyMap, cell: float, radius: float, start: np.ndarray | None
) -> Place:
    """Cells along the image's axes, one centred on `start`, wherever the robot fits."""
    if not grid.free.any():
        raise InputError("place.map: the map has no free space")
    segments = outline(grid)
    walls, room = file_walls(segments, max(3 * radius, 2 * grid.resolution)), SAFE_RADIUS * radius
    if start is not None and not grid.is_free(start):
        raise InputError(f"start: {spelt(start)} is inside a wall, or off the known map")
    if start is not None and not fits(walls, start[None], room)[0]:
        raise InputError(f"start: the robot does not fit; {spelt(start)} is too near a wall")
    first = np.full(2, cell / 2) if start is None else grid.to_local(start) % cell
    height, width = np.array(grid.occupancy.shape) * grid.resolution
    _check_size(height * width / cell**2)
    across, up = np.meshgrid(np.arange(first[0], width, cell), np.arange(first[1], height, cell))
    points = grid.to_world(np.stack([across, up[::-1]], 2).reshape(-1, 2))
    usable = grid.is_free(points)
    usable[usable] = fits(walls, points[usable], room)
    if not usable.any():
        raise InputError(f"place.map: the robot does not fit in any cell of {cell:g} m")
    xy = points[usable]
    tiles, neighbours = _join(usable.reshape(across.shape))
    for forth, back in ((RIGHT, LEFT), (DOWN, UP)):
        here = np.flatnonzero(neighbours[:, forth] >= 0)
        here = here[clear_share(walls, xy[here], xy[neighbours[here, forth]], room) < 1]
        neighbours[neighbours[here, forth], back] = -1
        neighbours[here, forth] = -1
    return Place(grid, segments, walls, cell, xy, neighbours, len(xy), tiles)


def _join(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and row of each free cell, and its free neighbours."""
    number = np.pad(np.where(free, np.cumsum(free).reshape(free.shape), 0), 1).astype(np.int32) - 1
    beside = [number[:-2, 1:-1], number[1:-1, 2:], number[2:, 1:-1], number[1:-1, :-2]]
    return np.argwhere(free)[:, ::-1].copy(), np.stack([side[free] for side in beside], 1)


def _check_size(cells: float) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"place: {cells:,.0f} cells are more than the limit of {MAX_CELLS:,}")
