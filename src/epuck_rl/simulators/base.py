"""What every simulator that we step ourselves offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from epuck_rl import randomness
from epuck_rl.settings import Settings
from epuck_rl.simulators.crowd import new_crowd
from epuck_rl.simulators.sensing import sense
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene

# The columns of `Simulator.table`.
POSE, ODOMETRY, COMMAND, VELOCITY = 0, 3, 6, 8
ERRORS, TOUCHING, COLLISIONS, COLUMNS = 10, 12, 13, 14


class SimulatorSettings(Settings):
    wheel_error: float = Field(0.01, ge=0, le=0.2)
    """The greatest mismatch between the two wheels' radii, as a share; drawn for each seed."""
    axle_error: float = Field(0.03, ge=0, le=0.2)
    """The greatest error in the axle's length, as a share; drawn for each seed."""
    sensor_noise: float = Field(1.0, ge=0, le=100)
    """A factor on the sensor noise of the robot's profile."""


class Simulator(ABC):
    """Each array has one row for each robot. Write `commands`, call `step`, and read the rest."""

    def __init__(
        self, scene: Scene, poses: Sequence[Pose], settings: SimulatorSettings, seed: int
    ) -> None:
        self.scene, self.settings, robot = scene, settings, scene.robot
        self.table = np.zeros((len(poses), COLUMNS))
        self.poses = self.table[:, POSE : POSE + 3]  # ground truth: for scoring only
        self.odometry = self.table[:, ODOMETRY : ODOMETRY + 3]
        self.commands = self.table[:, COMMAND : COMMAND + 2]  # metres and radians a second
        self.velocity = self.table[:, VELOCITY : VELOCITY + 2]  # as the wheels measure it
        self.errors = self.table[:, ERRORS : ERRORS + 2]  # of the wheels, and of the axle
        self.collisions = self.table[:, COLLISIONS]
        # Single precision, as on the topics, so that a run is the same with and without ROS.
        self.readings = np.zeros((len(poses), len(robot.rays) + len(robot.eyes)), np.float32)
        self.ranges, self.light = np.split(self.readings, [len(robot.rays)], axis=1)
        self.lamps, self.walls = scene.lamps.copy(), scene.place.walls
        self.light_noise = settings.sensor_noise * (robot.light.noise if robot.light else 0.0)
        self.ticks = 0
        self.stream = randomness.stream(seed, "sensors")
        self.poses[:] = poses
        draws = np.random.default_rng(randomness.stream(seed, "drift")).uniform(
            -1, 1, (len(poses), 2)
        )
        self.errors[:] = draws * (settings.wheel_error, settings.axle_error)

    @abstractmethod
    def step(self, ticks: int = 1) -> None:
        """Drive every robot by its command for so many periods of its profile, sensing in each."""

    @property
    def stamp(self) -> int:
        """Simulated time in nanoseconds."""
        return self.ticks * round(self.scene.robot.period * 1e9)

    def teleport(self, robot: int, pose: Sequence[float]) -> None:
        """As on a real robot that is carried, the odometry notices nothing."""
        self.poses[robot] = pose
        self.commands[robot] = 0

    def sense(self, poses: np.ndarray, readings: np.ndarray, noisy: bool = True) -> None:
        """Fill `readings` with what robots at these poses would sense."""
        robot = self.scene.robot
        noise = (self.settings.sensor_noise * noisy, self.light_noise * noisy)
        stream = self.stream if noisy else self.stream.copy()
        sensors = (robot.rays, robot.eyes, self.lamps, new_crowd(poses), self.walls)
        sense(np.ascontiguousarray(poses), readings, *sensors, robot.radius, *noise, stream)

    def state_dict(self) -> dict[str, Any]:
        return {"table": self.table.ravel(), "stream": self.stream, "ticks": [self.ticks]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.table.flat[:] = saved["table"]
        self.stream[:] = saved["stream"]
        (self.ticks,) = saved["ticks"]

    def close(self) -> None:  # noqa: B027
        """Release whatever the simulator holds."""
