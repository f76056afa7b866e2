"""Where the robot is: a Kalman filter that corrects odometry against the map.

The belief holds the pose and three errors of the wheels, so the filter also learns how this
robot's odometry drifts and holds its course where no wall is in range.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.world.mounts import FARTHEST, mounted, noise_at, usable
from epuck_rl.world.poses import Pose, between, wrap
from epuck_rl.world.scene import Scene
from epuck_rl.world.walls import Walls, cast

X, Y, HEADING, DISTANCE_SCALE, TURN_SCALE, VEER = range(6)
MAX_LIDAR_BEAMS = 45
GATE = 3.5  # a reading this many standard deviations off is of something not on the map
SPREAD = 2.0  # how many standard deviations away the trial poses lie


class Localiser:
    def __init__(self, scene: Scene, pose: Sequence[float]) -> None:
        self.robot, self.walls = scene.robot, scene.place.walls
        self.mean = np.array([0, 0, 0, 1, 1, 0.0])
        self.covariance = np.diag(np.square([0, 0, 0, 0.02, 0.04, 0.015 / self.robot.axle]))
        self.odometry: Pose | None = None
        # A wall is known no better than to a part of a pixel.
        pixel = 0.0 if scene.place.map.tiled else scene.place.map.resolution
        self.map_error = max(self.robot.radius / 25, pixel / 5)
        beams = self.robot.lidar.beams if self.robot.lidar else 0
        single, every = len(self.robot.rays) - beams, max(beams // MAX_LIDAR_BEAMS, 1)
        self.chosen = np.r_[:single, single : single + beams : every]
        self.place_at(pose)

    @property
    def pose(self) -> Pose:
        x, y, heading = self.mean[:3].tolist()
        return x, y, wrap(heading)

    def place_at(self, pose: Sequence[float], covariance: np.ndarray | None = None) -> None:
        """The robot was put here, by default as well as a hand does it. Its wheels are the same."""
        self.mean[:3] = pose
        self.covariance[:3] = self.covariance[:, :3] = 0
        by_hand = np.square([self.robot.radius / 6, self.robot.radius / 6, 0.08])
        self.covariance[:3, :3] = np.diag(by_hand) if covariance is None else covariance

    def move(self, odometry: Pose) -> None:
        """Follow a new odometry pose. Only its change counts, so it need not start at zero."""
        if self.odometry:
            _predict(
                self.mean, self.covariance, *between(self.odometry, odometry), self.robot.radius
            )
        self.odometry = odometry

    def correct(self, ranges: np.ndarray) -> None:
        """Weigh one reading for each of the profile's rays; NaN where there is no new one."""
        sensors = (self.robot.rays, self.chosen, ranges)
        _correct(self.mean, self.covariance, *sensors, self.map_error, *self.walls)

    def state_dict(self) -> dict[str, Any]:
        belief = {"mean": self.mean, "covariance": self.covariance.ravel()}
        return belief | {"odometry": list(self.odometry or ())}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.mean[:], self.covariance.flat = saved["mean"], saved["covariance"]
        self.odometry = tuple(saved["odometry"]) or None


@njit(cache=True)
def _predict(
    mean: np.ndarray, covariance: np.ndarray, ahead: float, aside: float, turn: float, radius: float
) -> None:
    cos, sin = math.cos(mean[HEADING]), math.sin(mean[HEADING])
    dx, dy = cos * ahead - sin * aside, sin * ahead + cos * aside
    # The covariance becomes F P F', where F is the identity but for these entries.
    for _ in range(2):
        for i in range(6):
            of_heading, of_scale = covariance[HEADING, i], covariance[DISTANCE_SCALE, i]
            covariance[X, i] += dx * of_scale - mean[DISTANCE_SCALE] * dy * of_heading
            covariance[Y, i] += dy * of_scale + mean[DISTANCE_SCALE] * dx * of_heading
            covariance[HEADING, i] += turn * covariance[TURN_SCALE, i] + ahead * covariance[VEER, i]
        for i in range(6):
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
    mean[X] += mean[DISTANCE_SCALE] * dx
    mean[Y] += mean[DISTANCE_SCALE] * dy
    mean[HEADING] += mean[TURN_SCALE] * turn + mean[VEER] * ahead
    # Wheels slip a little, so doubt grows with motion, counted in radii and radians.
    motion = math.hypot(ahead, aside) / radius + abs(turn)
    covariance[X, X] += motion * (0.012 * radius) ** 2
    covariance[Y, Y] += motion * (0.012 * radius) ** 2
    covariance[HEADING, HEADING] += motion * 0.004**2
    covariance[DISTANCE_SCALE, DISTANCE_SCALE] += motion * 1e-8
    covariance[TURN_SCALE, TURN_SCALE] += motion * 1e-8
    covariance[VEER, VEER] += motion * 1e-9 / radius**2


@njit(cache=True, error_model="numpy")
def _correct(
    mean: np.ndarray,
    covariance: np.ndarray,
    rays: np.ndarray,
    chosen: np.ndarray,
    ranges: np.ndarray,
    map_error: float,
    filed: np.ndarray,
    buckets: np.ndarray,
    left: float,
    bottom: float,
    size: float,
) -> None:
    """A central-difference update: cast each ray from trial poses on both sides of the mean.

    Near a corner the trial rays disagree, which makes that reading count for little.
    """
    walls = Walls(filed, buckets, left, bottom, size)
    axes, cross = np.zeros((3, 6)), np.zeros(6)
    for ray in chosen:
        if not usable(rays, ray, ranges[ray]):
            continue
        _pose_axes(covariance, axes)
        expected = _trial_range(mean, axes, np.int64(0), 0.0, rays, ray, walls)
        variance = noise_at(rays, ray, ranges[ray]) ** 2 + map_error**2
        for i in range(6):
            cross[i] = 0.0
        for axis in range(3):
            before = _trial_range(mean, axes, axis, -SPREAD, rays, ray, walls)
            after = _trial_range(mean, axes, axis, SPREAD, rays, ray, walls)
            slope, bend = (after - before) / (2 * SPREAD), after + before - 2 * expected
            variance += slope**2 + bend**2
            for i in range(6):
                cross[i] += axes[axis, i] * slope
        surprise = ranges[ray] - expected
        if surprise**2 < GATE**2 * variance:
            for i in range(6):
                mean[i] += cross[i] * surprise / variance
                for j in range(6):
                    covariance[i, j] -= cross[i] * cross[j] / variance


@njit(cache=True, error_model="numpy")
def _pose_axes(covariance: np.ndarray, axes: np.ndarray) -> None:
    """The first three columns of the Cholesky factor: all the ways in which the pose may be off."""
    for axis in range(3):
        for i in range(6):
            axes[axis, i] = covariance[axis, i]
            for earlier in range(axis):
                axes[axis, i] -= axes[earlier, axis] * axes[earlier, i]
        length = math.sqrt(max(axes[axis, axis], 1e-18))
        for i in range(6):
            axes[axis, i] /= length


@njit(cache=True)
def _trial_range(
    mean: np.ndarray,
    axes: np.ndarray,
    axis: int,
    by: float,
    rays: np.ndarray,
    ray: int,
    walls: Walls,
) -> float:
    x, y = mean[X] + by * axes[axis, X], mean[Y] + by * axes[axis, Y]
    heading = mean[HEADING] + by * axes[axis, HEADING]
    x, y, dx, dy = mounted(rays, ray, x, y, math.cos(heading), math.sin(heading))
    return cast(walls, x, y, dx, dy, 2 * rays[ray, FARTHEST])[0]
