"""The cells that a virtual obstacle closes: those from which a robot could touch it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from epuck_rl.errors import InputError
from epuck_rl.fleet.warehouse import Warehouse
from epuck_rl.world.maps import OCCUPIED, OccupancyMap


def cells_in_polygon(warehouse: Warehouse, corners: Sequence[Sequence[float]]) -> list[int]:
    if len(corners) < 3:
        raise InputError("a polygon has three corners or more")
    cells, starts = warehouse.place.xy @ [1, 1j], np.array(corners) @ [1, 1j]
    winding, near = np.zeros(len(cells)), np.zeros(len(cells), bool)
    for start, end in zip(starts, np.roll(starts, -1), strict=True):
        winding += np.angle((end - cells) * (start - cells).conj())
        share = ((cells - start) / (end - start)).real.clip(0, 1) if end != start else 0
        near |= abs(start + share * (end - start) - cells) < _reach(warehouse)
    return np.flatnonzero(near | (abs(winding) > np.pi)).tolist()


def cells_in_mask(warehouse: Warehouse, mask: OccupancyMap) -> list[int]:
    """As in Nav2's keep-out filter, an occupied pixel is forbidden and an unknown one is not."""
    pixels = (np.argwhere(mask.occupancy >= OCCUPIED)[:, ::-1] + 0.5) * mask.resolution
    tree, cells = KDTree(pixels, balanced_tree=False), mask.to_local(warehouse.place.xy)
    # Squares, so that a mask drawn cell by cell closes just those cells.
    reach = (mask.resolution + 0.999 * warehouse.place.cell) / 2
    return np.flatnonzero(np.isfinite(tree.query(cells, 1, 0, np.inf, reach)[0])).tolist()


def _reach(warehouse: Warehouse) -> float:
    """A robot between two cells covers no point that is farther than this from both middles."""
    return float(np.hypot(warehouse.place.cell / 2, warehouse.robot.radius))
