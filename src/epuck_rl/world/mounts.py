"""The tables in which compiled code finds a robot's sensors: `Profile.rays` and `Profile.eyes`."""

import numpy as np
from numba import njit

# The noise fills the rest of a ray's row, at even steps from distance zero to its reach.
X, Y, COS, SIN, NEAREST, FARTHEST, REACH, NOISE = range(8)
NOISE_STEPS = 32


@njit(cache=True, forceinline=True)
def mounted(
    sensors: np.ndarray, sensor: int, x: float, y: float, cos: float, sin: float
) -> tuple[float, float, float, float]:
    """Where a sensor is and the unit direction it faces, on a robot at this pose."""
    return (
        x + cos * sensors[sensor, X] - sin * sensors[sensor, Y],
        y + sin * sensors[sensor, X] + cos * sensors[sensor, Y],
        cos * sensors[sensor, COS] - sin * sensors[sensor, SIN],
        sin * sensors[sensor, COS] + cos * sensors[sensor, SIN],
    )


@njit(cache=True, forceinline=True)
def noise_at(rays: np.ndarray, ray: int, distance: float) -> float:
    """The standard deviation of a reading of this distance."""
    return rays[ray, NOISE + min(int(distance / rays[ray, REACH] * NOISE_STEPS + 0.5), NOISE_STEPS)]


@njit(cache=True, forceinline=True)
def usable(rays: np.ndarray, ray: int, distance: float) -> bool:
    """False for NaN, and for the readings that stand for "too near" and "nothing in view"."""
    return rays[ray, NEAREST] <= distance < rays[ray, FARTHEST]
