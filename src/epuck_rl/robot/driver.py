"""Driving along a list of points in closed loop: turn on the spot, then hold the line."""

import itertools
import math
from collections.abc import Sequence

from epuck_rl.records import Status
from epuck_rl.world.poses import Pose, wrap
from epuck_rl.world.profiles import Profile

Point = Sequence[float]
Command = tuple[float, float]
STOP: Command = (0.0, 0.0)

GAIN = 3.5  # per second; low enough to stay steady through 0.2 s of delay
START_ANGLE, STRAY_ANGLE, FINAL_ANGLE, BEHIND = 0.12, 0.5, 0.04, 2.4
# In robot radii.
LOOK_AHEAD, ARRIVED, OFF_LINE, KEEP_OFF = 1.5, 0.08, 0.5, 0.2
PATIENCE = 1.0  # seconds to wait for something in the way to go


class Driver:
    """Call `step` with each new pose until `status` is set."""

    def __init__(
        self,
        robot: Profile,
        points: Sequence[Point],
        heading: float | None = None,
        pace: float = 1.0,
    ) -> None:
        """Drive through `points`, of which the first is where the robot is, then face `heading`."""
        self.radius, self.heading = robot.radius, heading
        self.cruise = 0.8 * robot.max_speed * pace
        self.spin = min(1.4 * robot.max_speed / robot.axle, 2.5) * pace
        self.points = _corners(points, ARRIVED * robot.radius)
        self.leg = 1  # the robot is on its way to this one of the points
        self.status: Status | None = None
        self.turning, self._way_round = True, 0.0
        self.elapsed = self.waited = 0.0
        self.to_stop = math.inf
        """The distance to the next stop, while it drives."""
        length = sum(itertools.starmap(math.dist, itertools.pairwise(self.points)))
        self.allowed = 3 * (length / self.cruise + len(self.points) * (math.pi / self.spin + 1.5))

    def step(self, pose: Pose, room_ahead: float, seconds: float) -> Command:
        """The speed and the rate of turn, `seconds` after the last step."""
        self.elapsed += seconds
        if self.elapsed > self.allowed:
            self.status = "timed_out"
            return STOP
        while self.leg < len(self.points):
            if command := self._along_leg(pose, room_ahead, seconds):
                return command
        error = 0.0 if self.heading is None else wrap(self.heading - pose[2])
        if abs(error) > FINAL_ANGLE:
            return 0.0, self._turn(error)
        self.status = "arrived"
        return STOP

    def _along_leg(self, pose: Pose, room_ahead: float, seconds: float) -> Command | None:
        (x0, y0), (x1, y1) = self.points[self.leg - 1], self.points[self.leg]
        bearing = math.atan2(y1 - y0, x1 - x0)
        cos, sin = math.cos(bearing), math.sin(bearing)
        to_go = (x1 - pose[0]) * cos + (y1 - pose[1]) * sin
        to_line = (y1 - pose[1]) * cos - (x1 - pose[0]) * sin
        if to_go < ARRIVED * self.radius:
            if math.hypot(to_go, to_line) < OFF_LINE * self.radius:
                self.leg += 1
            else:
                self.points[self.leg - 1] = pose[:2]  # it missed the point, so aim again
            self.turning, self._way_round = True, 0.0
            return None
        error = wrap(bearing + math.atan2(to_line, LOOK_AHEAD * self.radius) - pose[2])
        self.turning = abs(error) > (START_ANGLE if self.turning else STRAY_ANGLE)
        if self.turning:
            return 0.0, self._turn(error)
        if room_ahead < to_go + ARRIVED * self.radius:
            to_go = min(to_go, room_ahead - KEEP_OFF * self.radius)
        if to_go < ARRIVED * self.radius:
            self.waited += seconds
            if self.waited > PATIENCE:
                self.status = "blocked"
            return STOP
        self.waited, self.to_stop = 0.0, to_go
        return min(self.cruise, GAIN * to_go), self._turn(error)

    def _turn(self, error: float) -> float:
        # With the target nearly behind, a delay would have it turn one way and the other for ever.
        if abs(error) < BEHIND or not self._way_round:
            self._way_round = math.copysign(1, error)
        return self._way_round * min(GAIN * abs(error), self.spin)


class Sweep(Driver):
    """Turning on the spot by an angle, so that the sensors see all round."""

    def __init__(self, robot: Profile, angle: float, pace: float = 1.0) -> None:
        super().__init__(robot, [], None, pace)
        self.sign, self.to_go = math.copysign(1, angle), abs(angle)
        self.allowed = 3 * self.to_go / self.spin + 3

    def step(self, pose: Pose, room_ahead: float, seconds: float) -> Command:
        if self.heading is not None:
            self.to_go -= self.sign * wrap(pose[2] - self.heading)
        self.heading, self.elapsed = pose[2], self.elapsed + seconds
        if self.to_go > FINAL_ANGLE and self.elapsed <= self.allowed:
            return 0.0, self._turn(self.sign * self.to_go)
        self.status = "timed_out" if self.to_go > FINAL_ANGLE else "arrived"
        return STOP


def _corners(points: Sequence[Point], tolerance: float) -> list[Point]:
    """The points at which the way bends, so that the robot need not slow down at the others."""
    corners: list[Point] = []
    for x, y in points:
        if corners and math.dist(corners[-1], (x, y)) < tolerance:
            continue
        if len(corners) > 1:
            through = math.dist(corners[-2], corners[-1]) + math.dist(corners[-1], (x, y))
            if through - math.dist(corners[-2], (x, y)) < 1e-9:
                corners.pop()
        corners.append((float(x), float(y)))
    return corners
