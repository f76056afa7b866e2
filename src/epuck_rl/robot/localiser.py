"""Where the robot is: a Kalman filter that corrects odometry against the map.

The belief holds the pose and three errors of the wheels, so the filter also learns how this
robot's odometry drifts and holds its course where no wall is in range. It knows two ways of
being lost: its belief has spread over more than a cell, or the sensors see through walls.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.world.mounts import FARTHEST, mounted, noise_at, usable
from epuck_rl.world.poses import Pose, between, wrap
from epuck_rl.world.profiles import Wheels
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import Task
from epuck_rl.world.walls import Walls, cast

X, Y, HEADING, DISTANCE_SCALE, TURN_SCALE, VEER = range(6)
MAX_LIDAR_BEAMS = 45
GATE = 3.5  # a reading this many standard deviations off is of something not on the map
SPREAD = 2.0  # how many standard deviations away the trial poses lie
SURE = 3.5  # the robot knows its cell while this many standard deviations stay inside it
SURE_REACH = 0.8  # within this share of its range, a sensor does not miss a wall
# What one set of readings says of the belief.
NOTHING, AGREES, IN_THE_WAY, A_LITTLE_FAR, THROUGH_A_WALL = range(5)
UNEASY = 0.6  # the most suspicion that something in the way can raise


class Localiser:
    def __init__(self, scene: Scene, pose: Sequence[float]) -> None:
        self.robot, self.walls = scene.robot, scene.place.walls
        wheels, self.slip = self.robot.wheels, self.robot.slip
        self.mean = np.array([0, 0, 0, wheels.distance, wheels.turn, wheels.veer])
        self.covariance = np.zeros((6, 6))
        self.doubt_wheels(1.0 if wheels == Wheels() else 0.2)
        self.suspicion = 0.0  # from 0 to 1, at which the robot is not where it believes
        self.alone = isinstance(scene, Task)  # in a fleet, something is often in the way
        self.crowded = scene.crowded
        self.spent = np.ones(len(self.robot.rays), bool)
        """In a crowd: the rays that have been weighed since the robot last moved."""
        self.tolerance = scene.place.cell / 2
        self.odometry: Pose | None = None
        # A wall is known no better than to a part of a pixel.
        pixel = 0.0 if scene.place.map.tiled else scene.place.map.resolution
        self.map_error = max(self.robot.radius / 25, pixel / 5)
        beams = self.robot.lidar.beams if self.robot.lidar else 0
        single, every = len(self.robot.rays) - beams, max(beams // MAX_LIDAR_BEAMS, 1)
        self.chosen = np.r_[:single, single : single + beams : every]
        # Only the farthest-seeing sensors judge the belief: a dark wall fools a proximity sensor.
        self.judges = len(self.robot.rays) - len(self.robot.rangers[-1].geometry())
        self.weight = 0.34 if beams else 0.17
        by_hand = [self.robot.radius / 6, self.robot.radius / 6, 0.08]
        self.place_at(pose, np.diag(np.square(by_hand)))

    @property
    def pose(self) -> Pose:
        x, y, heading = self.mean[:3].tolist()
        return x, y, wrap(heading)

    @property
    def doubt(self) -> float:
        """Under 1 while the robot knows its cell; infinite once it has been proved wrong."""
        if self.suspicion >= 1:
            return math.inf
        entry = self.covariance.item
        xx, xy, yy = entry(X, X), entry(X, Y), entry(Y, Y)
        widest = (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)
        return max(SURE * math.sqrt(widest) / self.tolerance, self.suspicion)

    def place_at(self, pose: Sequence[float], covariance: np.ndarray | None = None) -> None:
        """The robot was put here, by default exactly. Its wheels are the same."""
        self.suspicion = 0.0
        self.mean[:3] = pose
        self.covariance[:3] = self.covariance[:, :3] = 0
        self.covariance[:3, :3] = 1e-8 * np.eye(3) if covariance is None else covariance

    def expect_a_real_floor(self) -> None:
        """On which wheels slip, even if the profile is based on a simulated robot's."""
        self.slip = max(self.slip, 1.0)

    def doubt_wheels(self, share: float = 1.0) -> None:
        """Be this unsure of the wheels, where 1 is as of a robot that was never measured."""
        self.covariance[3:] = self.covariance[:, 3:] = 0
        spread = share * np.array([0.02, 0.04, 0.015 / self.robot.axle])
        self.covariance[3:, 3:] = np.diag(np.square(spread))

    def move(self, odometry: Pose) -> None:
        """Follow a new odometry pose. Only its change counts, so it need not start at zero."""
        if self.odometry:
            change = between(self.odometry, odometry)
            _predict(self.mean, self.covariance, *change, self.robot.radius, self.slip)
            if self.crowded and max(map(abs, change)) >= 1e-4:
                self.spent.fill(False)
        self.odometry = odometry

    def correct(self, ranges: np.ndarray, blur: float = 0.0) -> None:
        """Weigh one reading for each of the profile's rays; NaN where there is no new one.

        `blur` is how far, in radians, the robot may have turned while they were taken.
        """
        if self.suspicion >= 1:
            return
        if self.crowded:
            # Seen again and again from one spot, another robot would in the end pass for a wall.
            ranges = np.where(self.spent, np.float32("nan"), ranges)
            self.spent |= ~np.isnan(ranges)
        sensors = (self.robot.rays, self.chosen, self.judges, ranges, blur)
        known: tuple[Any, ...] = (self.map_error, self.robot.radius / 2, self.crowded, *self.walls)
        verdict = _correct(self.mean, self.covariance, *sensors, *known)
        if verdict == AGREES:
            self.suspicion = max(self.suspicion - self.weight / 10, 0.0)
        elif verdict == IN_THE_WAY and self.alone:
            # One beam is easily blocked, but not most of a lidar's.
            most = 1.0 if self.robot.lidar else UNEASY
            self.suspicion = max(self.suspicion, min(self.suspicion + self.weight, most))
        elif verdict >= A_LITTLE_FAR:
            # No obstacle makes a reading longer, so the belief is too narrow. Widening it lets
            # the robot get over a nudge, but must not go so far that any reading would fit.
            spread = self.covariance.diagonal()[:3]
            widest = np.square([self.robot.radius / 5, self.robot.radius / 5, 0.04])
            wider = np.minimum(3 * spread + widest / 100, np.maximum(spread, widest))
            self.covariance[:3, :3] += np.diag(wider - spread)
            self.suspicion += self.weight * (1 if verdict == THROUGH_A_WALL else 0.3)

    def state_dict(self) -> dict[str, Any]:
        belief = {"mean": self.mean, "covariance": self.covariance.ravel()}
        return belief | {"odometry": list(self.odometry or ()), "suspicion": [self.suspicion]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.mean[:], self.covariance.flat[:] = saved["mean"], saved["covariance"]
        self.odometry = tuple(saved["odometry"]) or None
        (self.suspicion,) = saved["suspicion"]


@njit(cache=True)
def _predict(
    mean: np.ndarray,
    covariance: np.ndarray,
    ahead: float,
    aside: float,
    turn: float,
    radius: float,
    slip: float,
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
    motion = (math.hypot(ahead, aside) / radius + abs(turn)) * slip**2
    covariance[X, X] += motion * (0.012 * radius) ** 2
    covariance[Y, Y] += motion * (0.012 * radius) ** 2
    covariance[HEADING, HEADING] += motion * 0.004**2
    covariance[DISTANCE_SCALE, DISTANCE_SCALE] += motion * 1e-9
    covariance[TURN_SCALE, TURN_SCALE] += motion * 1e-9
    covariance[VEER, VEER] += motion * 2e-11 / radius**2


@njit(cache=True, error_model="numpy")
def _correct(
    mean: np.ndarray,
    covariance: np.ndarray,
    rays: np.ndarray,
    chosen: np.ndarray,
    judges: int,
    ranges: np.ndarray,
    blur: float,
    map_error: float,
    gross: float,
    crowded: bool,
    filed: np.ndarray,
    buckets: np.ndarray,
    left: float,
    bottom: float,
    size: float,
) -> int:
    """A central-difference update: cast each ray from trial poses on both sides of the mean.

    Near a corner the trial rays disagree, which makes that reading count for little. Returns
    the verdict of the rays from `judges` on.
    """
    walls = Walls(filed, buckets, left, bottom, size)
    axes, cross, votes = np.zeros((4, 6)), np.zeros(6), np.zeros(5)
    axes[3, HEADING] = blur
    for ray in chosen:
        empty = ray >= judges and ranges[ray] >= rays[ray, FARTHEST]
        if not (empty or usable(rays, ray, ranges[ray])):
            continue
        _pose_axes(covariance, axes)
        expected = _trial_range(mean, axes, np.int64(0), 0.0, rays, ray, walls)
        reading = SURE_REACH * rays[ray, FARTHEST] if empty else ranges[ray]
        if empty and expected >= reading:
            continue
        variance = noise_at(rays, ray, reading) ** 2 + map_error**2
        # However unsure the belief is, a clearly short reading in a crowd is likely of a robot.
        a_robot = crowded and expected - reading > GATE * math.sqrt(variance)
        for i in range(6):
            cross[i] = 0.0
        for axis in range(4 if blur else 3):
            before = _trial_range(mean, axes, axis, -SPREAD, rays, ray, walls)
            after = _trial_range(mean, axes, axis, SPREAD, rays, ray, walls)
            slope, bend = (after - before) / (2 * SPREAD), after + before - 2 * expected
            variance += slope**2 + bend**2
            for i in range(6 if axis < 3 else 0):
                cross[i] += axes[axis, i] * slope
        surprise = reading - expected
        if a_robot or surprise**2 >= GATE**2 * variance:
            far = THROUGH_A_WALL if surprise > gross else A_LITTLE_FAR
            votes[far if surprise > 0 else IN_THE_WAY] += ray >= judges
        elif not empty:
            votes[AGREES] += ray >= judges
            for i in range(6):
                mean[i] += cross[i] * surprise / variance
                for j in range(6):
                    covariance[i, j] -= cross[i] * cross[j] / variance
    total = votes[AGREES] + votes[IN_THE_WAY] + votes[A_LITTLE_FAR] + votes[THROUGH_A_WALL]
    if votes[THROUGH_A_WALL] > 0.15 * total:
        return THROUGH_A_WALL
    if votes[THROUGH_A_WALL] + votes[A_LITTLE_FAR] > total / 4:
        return A_LITTLE_FAR
    return NOTHING if total == 0 else AGREES if votes[AGREES] > 0.4 * total else IN_THE_WAY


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
    axis: int | np.int64,
    by: float,
    rays: np.ndarray,
    ray: int,
    walls: Walls,
) -> float:
    x, y = mean[X] + by * axes[axis, X], mean[Y] + by * axes[axis, Y]
    heading = mean[HEADING] + by * axes[axis, HEADING]
    x, y, dx, dy = mounted(rays, ray, x, y, math.cos(heading), math.sin(heading))
    return cast(walls, x, y, dx, dy, 2 * rays[ray, FARTHEST])[0]
