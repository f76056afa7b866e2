"""The state estimator: what the robot makes of its odometry, ranges and light."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.records import Observation, Outcome
from epuck_rl.robot.localiser import Localiser
from epuck_rl.robot.states import StateReader
from epuck_rl.world.mounts import COS, FARTHEST, SIN, X, Y, noise_at, usable
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene

LIDAR_SECTORS = 16


def sensor_count(robot: Profile) -> int:
    """The length of an observation's sensor vector."""
    return len(robot.eyes) + len(_sector_starts(robot))


def _sector_starts(robot: Profile) -> np.ndarray:
    """Each range sensor stands alone, but a lidar's beams are pooled."""
    beams = robot.lidar.beams if robot.lidar else 0
    single = len(robot.rays) - beams
    sectors = min(beams, LIDAR_SECTORS)
    return np.r_[:single, single + np.arange(sectors) * beams // max(sectors, 1)]


class Estimator:
    def __init__(self, scene: Scene, pose: Sequence[float], use_map: bool = True) -> None:
        """Without `use_map`, the pose is corrected only by whoever calls `place_at`."""
        self.robot, self.use_map = scene.robot, use_map
        self.localiser, self.reader = Localiser(scene, pose), StateReader(scene)
        self.reader.jump(pose)
        self.pose = self.localiser.pose
        self.room_ahead = math.inf
        self.ranges = np.full(len(self.robot.rays), np.nan, np.float32)
        self.light = np.zeros(len(self.robot.eyes), np.float32)
        self._sectors = _sector_starts(self.robot)

    @property
    def entropy(self) -> float:
        return self.reader.entropy(self.localiser.mean, self.localiser.covariance)

    def update(
        self, odometry: Pose, ranges: np.ndarray, light: np.ndarray, fresh: np.ndarray | None = None
    ) -> None:
        """Take in the latest readings. `fresh` marks the ranges that are new, if not all are."""
        self.ranges, self.light = ranges, light
        self.localiser.move(odometry)
        if self.use_map:
            self.localiser.correct(ranges if fresh is None else np.where(fresh, ranges, np.nan))
        self.pose = self.localiser.pose
        self.reader.update(self.pose, ranges, light)
        self.room_ahead = _room_ahead(ranges, self.robot.rays, self.robot.radius)

    def place_at(self, pose: Sequence[float], covariance: np.ndarray | None = None) -> None:
        self.localiser.place_at(pose, covariance)
        if math.dist(pose[:2], self.pose[:2]) > self.robot.radius:
            self.reader.jump(pose)
        self.pose = self.localiser.pose

    def observe(self, outcome: Outcome) -> Observation:
        farthest = self.robot.rays[:, FARTHEST]
        # fmax and fmin pass over NaN, which is how a sensor says that it has nothing.
        nearness = np.maximum.reduceat(
            np.fmin(np.fmax(1 - self.ranges / farthest, 0), 1), self._sectors
        )
        light = np.fmin(np.fmax(self.light, 0), 1).tolist()
        sensors = (*light, *nearness.tolist())
        where = (self.reader.state, self.reader.stop)
        return Observation(*outcome, *where, max(light, default=0.0), sensors)

    def state_dict(self) -> dict[str, Any]:
        return self.localiser.state_dict() | {"features": self.reader.values}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.localiser.load_state_dict(saved)
        self.reader.values[:] = saved["features"]
        self.pose = self.localiser.pose


@njit(cache=True)
def _room_ahead(ranges: np.ndarray, rays: np.ndarray, radius: float) -> float:
    """How far the robot can drive straight on before it touches something that it senses."""
    room = math.inf
    for ray in range(len(rays)):
        if usable(rays, ray, ranges[ray]):
            # Among hundreds of beams some are always short by noise alone.
            distance = ranges[ray] + noise_at(rays, ray, ranges[ray])
            x, y = (
                rays[ray, X] + distance * rays[ray, COS],
                rays[ray, Y] + distance * rays[ray, SIN],
            )
            if x > 0 and abs(y) < radius:
                room = min(room, x - math.sqrt(radius**2 - y**2))
    return room
