"""The state estimator: what the robot makes of its odometry, ranges and light."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from epuck_rl.records import Observation, Outcome
from epuck_rl.robot.localiser import Localiser
from epuck_rl.robot.search import Search, compile_search
from epuck_rl.robot.states import StateReader
from epuck_rl.world.mounts import COS, FARTHEST, NOISE, SIN, X, Y, noise_at, usable
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Profile
from epuck_rl.world.scene import Scene

LIDAR_SECTORS = 16
SEARCHING = -1.0  # the doubt of an estimator that needs a view all round before it can say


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
        self.scene, self.robot, self.use_map = scene, scene.robot, use_map
        self._search: Search | None = None
        self.localiser, self.reader = Localiser(scene, pose), StateReader(scene)
        self.reader.jump(pose)
        self.pose = self.localiser.pose
        self.room_ahead = math.inf
        self.collisions, self._touching = 0, False
        self.ranges = np.full(len(self.robot.rays), np.nan, np.float32)
        self.light = np.zeros(len(self.robot.eyes), np.float32)
        self._sectors = _sector_starts(self.robot)

    @property
    def entropy(self) -> float:
        return self.reader.entropy(self.localiser.mean, self.localiser.covariance)

    @property
    def doubt(self) -> float:
        """1 or more if the robot does not know its cell. An outside pose is taken on trust."""
        if self._search:
            return SEARCHING
        return self.localiser.doubt if self.use_map else 0.0

    def search(self, likely: Sequence[Pose], odometry: Pose) -> None:
        """Forget the pose, and find it again once the robot has seen all round.

        Where several poses fit the view, it believes one of the `likely` ones, the last that it
        knew, or the one that the present `odometry` leads to from there.
        """
        last = self.pose
        self.localiser.move(odometry)
        self._search = Search(self.scene, [*likely, last, self.localiser.pose])
        self.localiser.doubt_wheels()  # it may even be another robot

    def update(
        self,
        odometry: Pose,
        ranges: np.ndarray,
        light: np.ndarray,
        fresh: np.ndarray | None = None,
        blur: float = 0.0,
    ) -> None:
        """Take in the latest readings. `fresh` marks the ranges that are new, if not all are.

        `blur` is how far, in radians, the robot may have turned while those were taken.
        """
        self.ranges, self.light = ranges, light
        self.localiser.move(odometry)
        new = ranges if fresh is None else np.where(fresh, ranges, np.nan)
        if self._search:
            self._go_on_searching(self._search, new)
        elif self.use_map:
            self.localiser.correct(new, blur)
        self.pose = self.localiser.pose
        self.reader.update(self.pose, ranges, light)
        self.room_ahead = _room_ahead(ranges, self.robot.rays, self.robot.radius)

    def place_at(self, pose: Sequence[float], covariance: np.ndarray | None = None) -> None:
        self.localiser.place_at(pose, covariance)
        if math.dist(pose[:2], self.pose[:2]) > self.robot.radius:
            self.reader.jump(pose)
        self.pose = self.localiser.pose

    def _go_on_searching(self, search: Search, ranges: np.ndarray) -> None:
        search.see(self.localiser.pose, ranges, self.localiser.judges)
        if search.complete:
            self._search = None
            if found := search.find():
                spread = [self.robot.radius / 8, self.robot.radius / 8, 0.05]
                self.place_at(found, np.diag(np.square(spread)))
                self.reader.jump(self.pose)
            else:
                self.localiser.suspicion = 1.0

    def feel_collisions(self) -> None:
        """Count each time that the nearest-seeing sensors show something against the body."""
        rays = self.robot.rays[: len(self.robot.rangers[0].geometry())]
        ranges = np.where(self.ranges[: len(rays)] >= 0, self.ranges[: len(rays)], np.nan)
        at = rays[:, [X, Y]] + (ranges + 4 * rays[:, NOISE])[:, None] * rays[:, [COS, SIN]]
        touching = bool((np.hypot(*at.T) < 1.07 * self.robot.radius).any())
        self.collisions += touching and not self._touching
        self._touching = touching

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
        return self.localiser.state_dict() | {
            "features": self.reader.values,
            "collisions": [self.collisions],
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.localiser.load_state_dict(saved)
        self.reader.values[:] = saved["features"]
        (self.collisions,) = saved["collisions"]
        self.pose = self.localiser.pose


def compile_for(scene: Scene, searching: bool = False) -> None:
    """Try everything once, so that no robot is left moving while numba compiles."""
    x, y = scene.place.xy[0].tolist()
    pose = (x, y, 0.0)
    trial = Estimator(scene, pose)
    for _ in range(2):
        trial.update(pose, trial.ranges, trial.light)
    assert trial.entropy >= 0
    if searching:
        compile_search(scene)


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
