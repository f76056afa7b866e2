"""How much light reaches a sensor. As in Webots, light passes through walls and robots."""

import math

import numpy as np
from numba import njit


@njit(cache=True, forceinline=True)
def brightness(lamps: np.ndarray, x: float, y: float, dx: float, dy: float) -> float:
    """From 0 in the dark to 1 at saturation, for a sensor that faces the unit direction (dx, dy).

    A row of `lamps` is x, y, height above the sensor, and the distance at which that lamp alone
    saturates a sensor that faces it.
    """
    total = 0.0
    for lamp in range(len(lamps)):
        to_x, to_y = lamps[lamp, 0] - x, lamps[lamp, 1] - y
        squared = to_x**2 + to_y**2 + lamps[lamp, 2] ** 2 + 1e-12
        facing = max(to_x * dx + to_y * dy, 0.0) / math.sqrt(squared)
        total += facing * lamps[lamp, 3] ** 2 / squared
    return min(total, 1.0)
