"""Poses in the plane: x and y in metres, and the heading in radians, anticlockwise from x."""

import math
from collections.abc import Sequence

Pose = tuple[float, float, float]


def wrap(angle: float) -> float:
    """The same angle between -pi and pi."""
    return math.remainder(angle, math.tau)


def compose(base: Sequence[float], offset: Sequence[float]) -> Pose:
    """Where `offset`, given as seen from `base`, is."""
    cos, sin = math.cos(base[2]), math.sin(base[2])
    x, y = cos * offset[0] - sin * offset[1], sin * offset[0] + cos * offset[1]
    return base[0] + x, base[1] + y, wrap(base[2] + offset[2])


def between(base: Sequence[float], pose: Sequence[float]) -> Pose:
    """`pose` as seen from `base`."""
    cos, sin = math.cos(base[2]), math.sin(base[2])
    x, y = pose[0] - base[0], pose[1] - base[1]
    return cos * x + sin * y, cos * y - sin * x, wrap(pose[2] - base[2])
