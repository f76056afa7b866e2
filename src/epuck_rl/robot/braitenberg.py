"""Braitenberg's vehicles: light sensors wired straight to the wheels, with no map or learning."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numba import njit
from pydantic import Field, model_validator

from epuck_rl.errors import InputError
from epuck_rl.robot.driver import Command
from epuck_rl.settings import Settings, Word
from epuck_rl.world.mounts import COS, FARTHEST, SIN, X, Y
from epuck_rl.world.profiles import Profile


class Wiring(NamedTuple):
    """A wheel turns at `rest + gain * response` of its top speed."""

    rest: float
    gain: float
    crossed: bool


WIRINGS = {
    "2a": Wiring(0.25, 0.75, crossed=False),  # fear
    "2b": Wiring(0.25, 0.75, crossed=True),  # aggression
    "3a": Wiring(1.0, -1.0, crossed=False),  # love
    "3b": Wiring(1.0, -0.9, crossed=True),  # the explorer, which never quite stops
}
DIM = 0.02  # twice the noise of a sensor in the dark
URGE = 6.0  # vehicle 4's speed for each unit of response that it lacks
# Gaps to a wall, in robot radii: where braking begins, and where it is complete.
WARY, HALT = 1.5, 0.7
REACTION_SECONDS = 0.3  # it drives no farther in this time than its shortest sensor sees


class VehicleSettings(Settings):
    vehicle: Word[Literal["2a", "2b", "3a", "3b", "4"]] = "4"
    """2a flees the light, 2b charges it, 3a stops before it, 3b leaves it, 4 keeps to a range."""
    low: float = Field(0.15, ge=0, le=1)
    """The least brightness that vehicle 4 likes: 0 is dark and 1 saturates a sensor."""
    high: float = Field(0.4, ge=0, le=1)
    """The greatest brightness that vehicle 4 likes."""
    avoid_walls: bool = False
    """Steer away from walls. Without this, a vehicle only halts short of them."""

    @model_validator(mode="after")
    def _in_order(self) -> "VehicleSettings":
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be less than high ({self.high:g})")
        return self


class Vehicle:
    """`settings` may be replaced at any time."""

    def __init__(self, robot: Profile, settings: VehicleSettings) -> None:
        self.robot, self.settings = robot, settings
        # The sensors of each side act as one wide eye, which reads a lamp dead ahead truly.
        sides = np.array([robot.eyes[:, SIN] > 1e-6, robot.eyes[:, SIN] < -1e-6])
        ahead = sides @ robot.eyes[:, COS].clip(0)
        if ahead.min() < 0.1:
            raise InputError(f"robot: {robot.name} needs light sensors to its front left and right")
        self._eyes = sides / ahead[:, None]
        self.top_speed = min(robot.max_speed, robot.rays[:, FARTHEST].min() / REACTION_SECONDS)
        self.brightest = 0.0
        self._swerve = 0.0
        # Compile now, before the robot moves.
        self.step(np.full(len(robot.rays), np.nan, np.float32), np.zeros(len(robot.eyes), "f4"))

    @property
    def content(self) -> bool:
        """Whether the last reading was in the preferred range."""
        return self.settings.low <= self.brightest <= self.settings.high

    def forget(self) -> None:
        """After being carried somewhere else, it is no longer on its way round a wall."""
        self._swerve = 0.0

    def step(self, ranges: np.ndarray, light: np.ndarray) -> Command:
        """The speed and the rate of turn for these readings."""
        left_eye, right_eye, self.brightest = _look(light, self._eyes)
        left, right = self._wheels(response(left_eye), response(right_eye))
        drive, steer = (left + right) / 2, (right - left) / 2
        way = math.copysign(1, drive)
        nearness, side, to_left, to_right = _feel(ranges, self.robot.rays, self.robot.radius, way)
        # A corner can hide between two sensors, so never turn towards a wall alongside.
        steer *= 1 - (to_left if steer > 0 else to_right)
        # Keep to one way round until the wall is cleared, or a corner would trap the vehicle.
        self._swerve = (self._swerve or -side) if nearness else 0.0
        if self.settings.avoid_walls:
            steer += nearness * (self._swerve * abs(drive) - steer)
        drive *= 1 - nearness
        top = self.top_speed / max(abs(drive) + abs(steer), 1)
        return top * drive, top * steer * 2 / self.robot.axle

    def _wheels(self, left_eye: float, right_eye: float) -> tuple[float, float]:
        settings = self.settings
        if settings.vehicle == "4":
            # More light first draws it on and then drives it back; all along it turns to the light.
            liked = (response(settings.low) + response(settings.high)) / 2
            drive = min(max(URGE * (liked - response(self.brightest)), -0.5), 0.8)
            return drive + right_eye - left_eye, drive + left_eye - right_eye
        rest, gain, crossed = WIRINGS[settings.vehicle]
        left, right = (right_eye, left_eye) if crossed else (left_eye, right_eye)
        return rest + gain * left, rest + gain * right


def response(brightness: float) -> float:
    """From 0 to 1, logarithmic like an eye's, so that a far lamp steers as well as a near one."""
    return math.log1p(min(max(brightness, 0.0), 1.0) / DIM) / math.log1p(1 / DIM)


@njit(cache=True)
def _look(light: np.ndarray, eyes: np.ndarray) -> tuple[float, float, float]:
    """The brightness on the left, on the right, and at the brightest sensor."""
    left = right = brightest = 0.0
    for sensor in range(len(light)):
        if math.isfinite(light[sensor]):
            left += eyes[0, sensor] * light[sensor]
            right += eyes[1, sensor] * light[sensor]
            brightest = max(brightest, light[sensor])
    return left, right, min(brightest, 1.0)


@njit(cache=True)
def _feel(
    ranges: np.ndarray, rays: np.ndarray, radius: float, way: float
) -> tuple[float, float, float, float]:
    """How near walls are, from 0 to 1, for a vehicle that drives ahead (`way` 1) or back (-1).

    Returns the nearness in its way, that wall's side (1 is left), and the nearness on each side.
    """
    in_the_way = side = left = right = 0.0
    for ray in range(len(rays)):
        if 0 < ranges[ray] < rays[ray, FARTHEST]:
            x = way * (rays[ray, X] + ranges[ray] * rays[ray, COS])
            y = way * (rays[ray, Y] + ranges[ray] * rays[ray, SIN])
            distance = math.hypot(x, y)
            nearness = min((WARY + 1 - distance / radius) / (WARY - HALT), 1.0)
            if x > 0.3 * distance and nearness > in_the_way:
                in_the_way, side = nearness, math.copysign(1, y)
            if abs(x) < 0.3 * distance:
                left, right = (
                    (max(left, nearness), right) if y > 0 else (left, max(right, nearness))
                )
    return in_the_way, side, left, right
