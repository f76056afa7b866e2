"""Readings as a real robot gives them: at their own rates, late, twice, or not at all."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from epuck_rl.errors import RunError
from epuck_rl.robot.estimator import Estimator
from epuck_rl.world.mounts import FARTHEST, NEAREST
from epuck_rl.world.poses import Pose, wrap
from epuck_rl.world.profiles import Profile

SILENT_SECONDS = 0.28
ANOTHER_CLOCK = 1.0  # a stamp this many seconds from the odometry's cannot be compared with it
OLD_IN_A_ROW = 3  # more than messages that are merely late
LONGEST_GAP = 3.5  # in periods of the odometry
HISTORY = 64


class Timeline:
    """Pairs each range with the odometry of its own moment, and notices sensors that fail.

    Times are the robot's own stamps, in seconds, so it makes no difference what clock it runs on.
    """

    def __init__(self, robot: Profile, topics: Iterable[str]) -> None:
        """`topics` are those of the sensors that the robot may not move without."""
        self.robot = robot
        self.now = -math.inf
        self._track: deque[tuple[float, Pose]] = deque(maxlen=HISTORY)
        self._old: list[float] = []
        self._stamps = dict.fromkeys(topics, -math.inf)
        self._good_at = self._stamps.copy()
        self._waiting: deque[tuple[float, slice, np.ndarray]] = deque(maxlen=10 * HISTORY)
        self._unchanged: dict[str, tuple[bytes, Pose]] = {}
        self._ranges = np.full(len(robot.rays), np.nan, np.float32)

    @property
    def silent(self) -> list[str]:
        """The sensors that have given nothing new and usable for too long."""
        return [name for name, at in self._good_at.items() if not self.now - at <= SILENT_SECONDS]

    def odometry(self, stamp: float, pose: Pose) -> bool:
        """Whether this is news. Raises RunError if the robot's clock or odometry began again."""
        if not math.isfinite(sum(pose)) or stamp == self.now:
            return False
        if stamp < self.now:
            self._old = [*self._old, stamp] if self._old and stamp > self._old[-1] else [stamp]
            if len(self._old) >= OLD_IN_A_ROW:
                raise RunError(f"the robot's clock jumped back by {self.now - stamp:.1f} s")
            return False
        if self._track:
            before, way = self._track[-1][1], 2 * self.robot.max_speed * (stamp - self.now)
            turn = abs(wrap(pose[2] - before[2])) * self.robot.axle / 2
            if math.dist(pose[:2], before[:2]) + turn > way + self.robot.radius / 2:
                raise RunError("the robot's odometry jumped; was its driver restarted?")
        if stamp - self.now > LONGEST_GAP * self.robot.period:
            self._waiting.clear()  # there is no telling where the robot was when it read these
        self.now, self._old = stamp, []
        self._track.append((stamp, pose))
        return True

    def reading(self, topic: str, stamp: float, values: np.ndarray, rays: slice | None) -> None:
        """A message from a sensor; `rays` says which of the profile's, unless it is of light."""
        if (stamp and stamp <= self._stamps[topic]) or np.isnan(values).all() or not self._track:
            return
        self._stamps[topic] = stamp
        if rays:
            if rays.stop == len(self._ranges) and self._is_stuck(topic, values):
                return
            at = stamp if abs(stamp - self.now) < ANOTHER_CLOCK else self.now
            self._waiting.append((at, rays, values.copy()))
        self._good_at[topic] = self.now

    def feed(self, estimator: Estimator, light: np.ndarray, used: np.ndarray | bool = True) -> None:
        """Bring the estimator up to the latest odometry. `used` marks the rays to weigh."""
        due = sorted((r for r in self._waiting if r[0] <= self.now), key=lambda r: r[0])
        self._waiting = deque((r for r in self._waiting if r[0] > self.now), self._waiting.maxlen)
        fresh = np.zeros(len(self._ranges), bool)
        for number, (at, rays, values) in enumerate(due):
            self._ranges[rays], fresh[rays] = values, True
            if number + 1 == len(due) or due[number + 1][0] > at + 0.002:
                lag = self.robot.rangers[-1].lag
                blur = abs(wrap(self._pose_at(at)[2] - self._pose_at(at - lag)[2]))
                estimator.update(self._pose_at(at), self._ranges, light, fresh & used, blur)
                fresh[:] = False
        if not due or due[-1][0] < self.now:
            estimator.update(self._track[-1][1], self._ranges, light, fresh)

    def turned_since(self, topic: str) -> float:
        """By how many radians the robot has turned since this sensor's last reading."""
        stamp = self._stamps[topic]
        then = self._pose_at(stamp if abs(stamp - self.now) < ANOTHER_CLOCK else self.now)
        return wrap(self._track[-1][1][2] - then[2])

    def _pose_at(self, moment: float) -> Pose:
        later, after = self._track[-1]
        for earlier, before in reversed(self._track):
            if earlier <= moment < later:
                share = (moment - earlier) / (later - earlier)
                x, y = (a + share * (b - a) for a, b in zip(before[:2], after[:2], strict=True))
                return x, y, before[2] + share * wrap(after[2] - before[2])
            if earlier <= moment:
                break
            later, after = earlier, before
        return after

    def _is_stuck(self, topic: str, values: np.ndarray) -> bool:
        """Whether the farthest-seeing sensor has shown the same wall although the robot moved."""
        reading, pose = values.tobytes(), self._track[-1][1]
        same, since = self._unchanged.get(topic, (b"", pose))
        if reading != same:
            self._unchanged[topic] = reading, pose
            return False
        nearest, farthest = self.robot.rays[-1, [NEAREST, FARTHEST]]
        moved = (
            math.dist(pose[:2], since[:2]) / self.robot.radius + abs(wrap(pose[2] - since[2])) / 2
        )
        return moved > 0.5 and bool(((nearest <= values) & (values < farthest)).any())
