"""Robots lined up from left to right, so that each looks only at those beside it.

A crowd has two rows: the robots in the order of their x, and each robot's place in that order.
"""

import math

import numpy as np
from numba import njit

ORDER, PLACE = 0, 1


def new_crowd(poses: np.ndarray) -> np.ndarray:
    order = np.argsort(poses[:, 0], kind="stable")
    return np.array([order, np.argsort(order)])


@njit(cache=True, forceinline=True)
def line_up(crowd: np.ndarray, poses: np.ndarray) -> None:
    """An insertion sort, since few robots change places in one tick."""
    for place in range(1, len(poses)):
        robot = crowd[ORDER, place]
        while place and poses[crowd[ORDER, place - 1], 0] > poses[robot, 0]:
            crowd[ORDER, place] = passed = crowd[ORDER, place - 1]
            crowd[PLACE, passed] = place
            place -= 1
        crowd[ORDER, place], crowd[PLACE, robot] = robot, place


@njit(cache=True, forceinline=True)
def touches_another(
    crowd: np.ndarray, poses: np.ndarray, robot: int, x: float, y: float, radius: float
) -> bool:
    """Whether the robot would, at x and y. The others may each have moved a radius since."""
    for side in (-1, 1):
        place = crowd[PLACE, robot] + side
        while 0 <= place < len(poses):
            to_x, to_y = poses[crowd[ORDER, place], 0] - x, poses[crowd[ORDER, place], 1] - y
            if to_x**2 + to_y**2 < 4 * radius**2:
                return True
            if side * to_x > 4 * radius:
                break
            place += side
    return False


@njit(cache=True, forceinline=True)
def nearest_body(
    crowd: np.ndarray,
    poses: np.ndarray,
    robot: int,
    radius: float,
    x: float,
    y: float,
    dx: float,
    dy: float,
    far: float,
) -> float:
    """How far a ray from a robot goes before it meets another, or `far` if that is nearer."""
    for side in (-1, 1):
        place = crowd[PLACE, robot] + side
        while 0 <= place < len(poses):
            to_x, to_y = poses[crowd[ORDER, place], 0] - x, poses[crowd[ORDER, place], 1] - y
            if side * to_x > max(side * dx * far, 0.0) + radius:
                break
            along, aside = to_x * dx + to_y * dy, to_x * dy - to_y * dx
            if abs(aside) < radius and along > 0:
                far = min(far, max(along - math.sqrt(radius**2 - aside**2), 0.0))
            place += side
    return far
