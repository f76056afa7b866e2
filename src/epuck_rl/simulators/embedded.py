"""The embedded simulator: discs with two wheels, among walls that stop them."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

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
            *scene.place.walls,  # numba takes longer over a tuple than over a whole step
            *(*body, settings.sensor_noise, self.light_noise),
        )

    def step(self, ticks: int = 1) -> None:
        _advance(ticks, *self._arguments)
        self.ticks += ticks


@njit(cache=True, error_model="numpy")
def _advance(
    ticks: int,
    table: np.ndarray,
    readings: np.ndarray,
    rays: np.ndarray,
    eyes: np.ndarray,
    lamps: np.ndarray,
    stream: np.ndarray,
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
    for _ in range(ticks):
        for robot in range(len(table)):
            _drive(table, robot, walls, radius, axle, max_speed, period)
        sense(table, readings, rays, eyes, lamps, walls, radius, range_noise, light_noise, stream)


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
        if clearance(walls, x, y, radius) < radius or _bumps_another(table, robot, x, y, radius):
            touching = True
        else:
            table[robot, POSE], table[robot, POSE + 1] = x, y
            if not touching:
                break
        dx, dy = dx / 2, dy / 2
    table[robot, COLLISIONS] += touching and not table[robot, TOUCHING]
    table[robot, TOUCHING] = touching


@njit(cache=True, forceinline=True)
def _bumps_another(table: np.ndarray, robot: int, x: float, y: float, radius: float) -> bool:
    for other in range(len(table)):
        if (table[other, POSE] - x) ** 2 + (table[other, POSE + 1] - y) ** 2 < 4 * radius**2:  # noqa: SIM102
            if other != robot:
                return True
    return False
