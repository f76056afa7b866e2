"""The robots that Webots has, and how their devices' raw values become our readings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.world.mounts import COS, REACH, SIN
from epuck_rl.world.profiles import Profile


class Model(NamedTuple):
    proto: str
    folder: str
    radius: float
    wheel_radius: float
    axle: float
    """As it acts in a turn in Webots; the figure is that of webots_ros2's drive controller."""
    sensors: dict[str, list[str]]
    """The devices behind each group of a profile."""


RING = range(8)
EPUCK = Model(
    *("E-puck", "robots/gctronic/e-puck", 0.037, 0.02, 0.052 * 1.095),
    {"proximity": [f"ps{n}" for n in RING], "tof": ["tof"], "light": [f"ls{n}" for n in RING]},
)
TURTLEBOT3 = Model(
    *("TurtleBot3Burger", "robots/robotis/turtlebot", 0.11, 0.033, 0.16 * 1.112),
    {"lidar": ["LDS-01"]},
)


def model_for(robot: Profile) -> Model:
    for model in (EPUCK, TURTLEBOT3):
        sizes = ((robot.radius, model.radius), (robot.wheel_radius, model.wheel_radius))
        counts = {kind: len(getattr(robot, kind).mounts) for kind in _groups(robot)}
        if all(math.isclose(*pair, rel_tol=0.1) for pair in sizes) and all(
            count == len(model.sensors.get(kind, ())) for kind, count in counts.items()
        ):
            return model
    raise InputError(f"robot: Webots has an e-puck and a TurtleBot3, and {robot.name} is neither")


def devices(robot: Profile) -> list[str]:
    """The names of the sensors, in the order of the profile's rays and then its eyes."""
    return [name for kind in _groups(robot) for name in model_for(robot).sensors[kind]]


def _groups(robot: Profile) -> list[str]:
    return [kind for kind in ("proximity", "tof", "lidar", "light") if getattr(robot, kind)]


def readings(robot: Profile, raw: Sequence, scales: Sequence) -> np.ndarray:
    """Ranges in metres, then brightnesses from 0 to 1, from a raw value for each device.

    A device's scale is its lookup table; a lidar's is its field of view.
    """
    if robot.lidar:
        # Webots scans from left to right, and both ends of the field of view have a beam.
        (scan,), (view,) = raw, scales
        bearings = np.arctan2(robot.rays[:, SIN], robot.rays[:, COS])
        beams = np.rint((0.5 - bearings / view) * (len(scan) - 1)).astype(int)
        values = np.array(scan).take(beams, mode="clip")
    else:
        values = np.array([_look_up(*pair) for pair in zip(raw, scales, strict=True)])
    ranges, light = np.split(values, [len(robot.rays)])
    # The sensors respond from 1 to 2 W/m2, and the world's sky gives the first.
    return np.concatenate([np.minimum(ranges, robot.rays[:, REACH]), light - 1])


def _look_up(raw: float, table: Sequence[float]) -> float:
    """A table has rows of a quantity, the raw value for it, and the noise."""
    quantities, values = table[0::3], table[1::3]
    order = 1 if values[0] < values[-1] else -1
    return float(np.interp(raw, values[::order], quantities[::order]))
