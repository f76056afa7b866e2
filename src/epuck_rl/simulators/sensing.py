"""What robots at known poses sense: walls, each other, and lamps."""

import math

import numpy as np
from numba import njit

from epuck_rl.randomness import normal
from epuck_rl.simulators.crowd import nearest_body
from epuck_rl.world.light import brightness
from epuck_rl.world.mounts import FARTHEST, REACH, mounted, noise_at
from epuck_rl.world.walls import Walls, cast


@njit(cache=True, error_model="numpy", forceinline=True)
def sense(
    poses: np.ndarray,
    readings: np.ndarray,
    rays: np.ndarray,
    eyes: np.ndarray,
    lamps: np.ndarray,
    crowd: np.ndarray,
    walls: Walls,
    radius: float,
    range_noise: float,
    light_noise: float,
    stream: np.ndarray,
) -> None:
    """Fill each robot's row of `readings`: its ranges, then its brightnesses.

    A range with nothing in view is the ray's reach.
    """
    for robot in range(len(poses)):
        x, y = poses[robot, 0], poses[robot, 1]
        cos, sin = math.cos(poses[robot, 2]), math.sin(poses[robot, 2])
        for ray in range(len(rays)):
            at_x, at_y, dx, dy = mounted(rays, ray, x, y, cos, sin)
            distance = cast(walls, at_x, at_y, dx, dy, rays[ray, REACH])[0]
            if len(poses) > 1:
                distance = nearest_body(crowd, poses, robot, radius, at_x, at_y, dx, dy, distance)
            if distance != rays[ray, FARTHEST]:  # noise must not turn nothing into something
                spread = range_noise * noise_at(rays, ray, distance)
                distance = max(distance + spread * normal(stream), 0.0)
            readings[robot, ray] = distance
        for eye in range(len(eyes)):
            at_x, at_y, dx, dy = mounted(eyes, eye, x, y, cos, sin)
            level = brightness(lamps, at_x, at_y, dx, dy)
            # The noise is a share of the raw count, which falls to zero at saturation.
            readings[robot, len(rays) + eye] = level + (1 - level) * light_noise * normal(stream)
