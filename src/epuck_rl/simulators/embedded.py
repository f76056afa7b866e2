"""The embedded simulator: discs with two wheels, among walls that stop them."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit, typeof

from epuck_rl.simulators.base import (
    COLLISIONS,
    COMMAND,
    ERRORS,
    ODOMETRY,
    POSE,
    TOUCHING,
    VELOCITY,
    Simulator,
    SimulatorSettings,
)
from epuck_rl.simulators.crowd import line_up, new_crowd, touches_another
from epuck_rl.simulators.sensing import sense
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene
from epuck_rl.world.walls import Walls, clearance


class EmbeddedSimulator(Simulator):
    def __init__(
        self, scene: Scene, poses: Sequence[Pose], settings: SimulatorSettings, seed: int
    ) -> None:
        super().__init__(scene, poses, settings, seed)
        robot = scene.robot
        body = (robot.radius, robot.axle, robot.max_speed, robot.period)
        self._arguments = (
            *(self.table, self.readings, robot.rays, robot.eyes, self.lamps, self.stream),
            new_crowd(self.poses),
            *scene.place.walls,  # numba takes longer over a tuple than over a whole step
            *(*body, settings.sensor_noise, self.light_noise),
        )
        # Compiled now, and called without numba's look at each argument's type.
        self._advance = _advance.compile(tuple(map(typeof, (1, *self._arguments))))

    def step(self, ticks: int = 1) -> None:
        self._advance(ticks, *self._arguments)
        self.ticks += ticks


# It allocates nothing, so it can do without counting references to its arrays.
@njit(cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
def _advance(
    ticks: int,
    table: np.ndarray,
    readings: np.ndarray,
    rays: np.ndarray,
    eyes: np.ndarray,
    lamps: np.ndarray,
    stream: np.ndarray,
    crowd: np.ndarray,
    filed: np.ndarray,
    buckets: np.ndarray,
    left: float,
    bottom: float,
    size: float,
    radius: float,
    axle: float,
    max_speed: float,
    period: float,
    range_noise: float,
    light_noise: float,
) -> None:
    walls = Walls(filed, buckets, left, bottom, size)
    line_up(crowd, table)  # a robot may have been carried
    noise = (range_noise, light_noise, stream)
    for _ in range(ticks):
        for robot in range(len(table)):
            _drive(table, robot, crowd, walls, radius, axle, max_speed, period)
        line_up(crowd, table)
        sense(table, readings, rays, eyes, lamps, crowd, walls, radius, *noise)


@njit(cache=True, forceinline=True)
def wheel_speeds(speed: float, turn: float, axle: float, max_speed: float) -> tuple[float, float]:
    """The left and right rim speeds for a command, each within the motor's limit."""
    if not math.isfinite(speed + turn):
        return 0.0, 0.0
    left, right = speed - turn * axle / 2, speed + turn * axle / 2
    return min(max(left, -max_speed), max_speed), min(max(right, -max_speed), max_speed)


@njit(cache=True, error_model="numpy", forceinline=True)
def arc(heading: float, distance: float, turn: float) -> tuple[float, float]:
    """How far in x and y a robot gets that drives so far while it turns so much."""
    chord = distance * (1 - turn**2 / 24)
    return chord * math.cos(heading + turn / 2), chord * math.sin(heading + turn / 2)


@njit(cache=True, error_model="numpy", forceinline=True)
def count_wheels(
    table: np.ndarray, robot: int, left: float, right: float, axle: float, period: float
) -> None:
    """Odometry: where the rim speeds would take a robot that matched its profile exactly."""
    speed, turn = (left + right) / 2, (right - left) / axle
    dx, dy = arc(table[robot, ODOMETRY + 2], speed * period, turn * period)
    table[robot, VELOCITY], table[robot, VELOCITY + 1] = speed, turn
    table[robot, ODOMETRY] += dx
    table[robot, ODOMETRY + 1] += dy
    table[robot, ODOMETRY + 2] += turn * period


@njit(cache=True, error_model="numpy", forceinline=True)
def _drive(
    table: np.ndarray,
    robot: int,
    crowd: np.ndarray,
    walls: Walls,
    radius: float,
    axle: float,
    max_speed: float,
    period: float,
) -> None:
    left, right = wheel_speeds(table[robot, COMMAND], table[robot, COMMAND + 1], axle, max_speed)
    count_wheels(table, robot, left, right, axle, period)
    left *= 1 + table[robot, ERRORS] / 2
    right *= 1 - table[robot, ERRORS] / 2
    turn = (right - left) / (axle * (1 + table[robot, ERRORS + 1])) * period
    dx, dy = arc(table[robot, POSE + 2], (left + right) / 2 * period, turn)
    table[robot, POSE + 2] += turn
    if dx == 0 and dy == 0:
        return
    # Go as far as there is room for, in ever smaller parts of the way.
    touching = False
    for _ in range(6):
        x, y = table[robot, POSE] + dx, table[robot, POSE + 1] + dy
        in_the_way = touches_another(crowd, table, robot, x, y, radius)
        if in_the_way or clearance(walls, x, y, radius) < radius:
            touching = True
        else:
            table[robot, POSE], table[robot, POSE + 1] = x, y
            if not touching:
                break
        dx, dy = dx / 2, dy / 2
    table[robot, COLLISIONS] += touching and not table[robot, TOUCHING]
    table[robot, TOUCHING] = touching
