"""Generated warehouses, and where stations go on a map that does not say."""

import math

import numpy as np

from epuck_rl.world.places import Place

CELLS_PER_ROBOT = 8
ROOM = 3  # cells between a station and an aisle or a corner


def shelving(robots: int, draw: np.random.Generator) -> np.ndarray:
    """The free cells of a hall with rows of shelves, narrow aisles, and a wide way all round."""
    length, shape = draw.integers(2, 5), draw.uniform(1.0, 1.8)
    for rows in range(2, robots + 3):
        columns = max(round(shape * 2 * rows / (length + 1)), 1)
        shelf = np.pad(np.zeros((1, length), bool), ((0, 1), (0, 1)), constant_values=True)
        free = np.pad(np.tile(shelf, (rows, columns))[:-1, :-1], 2, constant_values=True)
        if free.sum() >= CELLS_PER_ROBOT * robots:
            break
    return free


def beside_walls(place: Place) -> np.ndarray:
    return np.flatnonzero((place.neighbours < 0).any(1))


def station_cells(place: Place, count: int, draw: np.random.Generator) -> list[int]:
    """Cells far from each other, and if possible by a wall with room to pass."""
    exits = (place.neighbours >= 0).sum(1)
    roomy = (exits == 3) & (np.where(place.neighbours < 0, 4, exits[place.neighbours]) > 2).all(1)
    clear = exits > 2
    for _ in range(ROOM):
        clear &= np.where(place.neighbours < 0, True, clear[place.neighbours]).all(1)
    choices = (
        np.flatnonzero(roomy & clear),
        np.flatnonzero(roomy),
        beside_walls(place),
        np.arange(len(exits)),
    )
    cells = next(cells for cells in choices if len(cells) >= count)
    chosen, apart = [int(draw.choice(cells))], np.full(len(cells), math.inf)
    while len(chosen) < count:
        apart = np.minimum(apart, np.hypot(*(place.xy[cells] - place.xy[chosen[-1]]).T))
        chosen.append(int(cells[apart.argmax()]))
    return chosen
