"""The pilot: carries out one request at a time, and says how it went."""

import itertools
import math
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.records import Request, Status
from epuck_rl.robot.driver import OFF_LINE, STOP, Command, Driver, Point, Sweep
from epuck_rl.robot.estimator import SEARCHING
from epuck_rl.robot.landmarks import viewpoint
from epuck_rl.robot.localiser import SURE_REACH, UNEASY
from epuck_rl.world.moves import TURNS, follow
from epuck_rl.world.places import DIRECTIONS, SAFE_RADIUS
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import Task
from epuck_rl.world.walls import cast, clear_share, clearance

# A plan yields each drive in turn, is told how it ended, and returns how the whole request did.
Plan = Generator[Driver, Status, Status]
ROAMING_TURNS = {"forward": 0.0, "turn_right": -45.0, "turn_back": 180.0, "turn_left": 45.0}
MAX_DETOURS = 20
SEARCH_SPIN = 0.7  # radians a second: slow enough for a reading every three degrees
# The doubt at which the robot looks around, at which it goes to look, and at which it gives up.
WORRY, ALARM, HOPELESS = 0.4, 0.7, 10.0


class Job:
    """A plan being carried out."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.driver: Driver | None = None

    def step(self, pose: Pose, room_ahead: float, seconds: float) -> tuple[Command, Status | None]:
        try:
            self.driver = self.driver or next(self.plan)
            command = self.driver.step(pose, room_ahead, seconds)
            while self.driver.status:
                self.driver = self.plan.send(self.driver.status)
                command = self.driver.step(pose, room_ahead, 0.0)
        except StopIteration as end:
            return STOP, end.value
        return command, None


class Pilot:
    def __init__(self, scene: Scene, seed: int, pace: float = 1.0) -> None:
        """`pace` is the share of the usual speed at which it drives."""
        self.scene, self.place, self.robot, self.pace = scene, scene.place, scene.robot, pace
        self.stream = randomness.stream(seed, "slip")
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.worry = WORRY
        self.looks = 0
        self.doubt = self._worst_doubt = 0.0
        self.alone = isinstance(scene, Task)  # a robot in a fleet keeps to the cells that it holds
        self._job: Job | None = None
        self._check: Job | None = None  # interrupts the job, to find out where the robot is

    def compile(self) -> None:
        """Try what numba compiles, so that no robot is left moving meanwhile."""
        walls, points = self.place.walls, self.place.xy[:1]
        clear_share(walls, points, points, 1.0)
        clearance(walls, 0.0, 0.0, 1.0)
        cast(walls, 0.0, 0.0, 1.0, 0.0, 1.0)
        randomness.uniform(self.stream.copy())

    def begin(self, request: Request) -> None:
        """Drop whatever it was doing, and take up this request."""
        plans = {
            "act": self._act,
            "go_to": self._go_to,
            "drive_home": self._drive_home,
            "teleport": self._lead_in,
            "look": self._look,
        }
        self._worst_doubt = 0.0
        self._job, self._check = Job(plans[request.kind](request)), None

    def step(
        self, pose: Pose, room_ahead: float, seconds: float, doubt: float = 0.0
    ) -> tuple[Command, Status | None]:
        """The command for this tick; and once, when the request is over, its status.

        `doubt` is the estimator's. If looking around cannot keep it under 1, the robot is lost.
        While the room ahead is NaN, a sensor is silent, and the robot waits.
        """
        self.pose, self.doubt = pose, doubt
        if not self._job or math.isnan(room_ahead):
            return STOP, None
        if doubt == SEARCHING:
            return (0.0, 0.0 if self.robot.lidar else SEARCH_SPIN * self.pace), None
        if doubt < WORRY / 2:
            self.worry = WORRY
        else:
            self._worst_doubt = max(self._worst_doubt, doubt)
            if doubt >= self.worry and not self._check:
                self._check = Job(self._take_bearings())
        if self._check and doubt < HOPELESS:
            command, status = self._check.step(pose, room_ahead, seconds)
            if not status:
                return command, None
            # Looking again is no use until the robot has come some way.
            self._check, self.worry = None, min(max(WORRY, doubt + 0.1), 1.0)
        command, status = self._job.step(pose, room_ahead, seconds) if doubt < 1 else (STOP, "lost")
        if status:
            self._job = None
            # More doubt than an obstacle raises: the wall in its way may be one that is on the map.
            if status != "arrived" and self.alone and self._worst_doubt > UNEASY:
                status = "lost"
        return command, status

    def state_dict(self) -> dict[str, Any]:
        return {"stream": self.stream, "worry": [self.worry], "looks": [self.looks]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.stream[:] = saved["stream"]
        (self.worry,), (self.looks,) = saved["worry"], saved["looks"]

    def _take_bearings(self) -> Plan:
        """Look around; and if that is not enough, go where there is more to see, and come back."""
        here, heading, reach = self.pose[:2], self.pose[2], SURE_REACH * self.robot.reach
        if not self.robot.lidar and clearance(self.place.walls, here[0], here[1], reach) < reach:
            yield self._full_turn()
        if self.alone and self.doubt >= ALARM and (there := viewpoint(self.scene, here)):
            yield self._drive([self.pose[:2], there])
            yield self._full_turn()
            yield self._drive([self.pose[:2], here], heading)
        return "arrived"

    def _full_turn(self) -> Sweep:
        self.looks += 1  # left and right by turns, so that the errors of turning cancel
        return Sweep(self.robot, math.tau * (-1) ** self.looks, self.pace)

    def _look(self, request: Request) -> Plan:
        return (yield self._full_turn())

    def _drive(self, points: Sequence[Point] | np.ndarray, heading: float | None = None) -> Driver:
        astray = math.dist(self.pose[:2], points[0]) > OFF_LINE * self.robot.radius
        way = [self.pose[:2], *points] if astray else list(points)
        return Driver(self.robot, way, heading, self.pace)

    def _go_to(self, request: Request) -> Plan:
        # From the nearest waypoint, so that the robot keeps to the line between the two.
        here = self.place.xy[self.place.nearest(self.pose)]
        target = request.pose[:2]
        on_the_way = math.dist(self.pose[:2], target) < math.dist(here, target)
        return (
            yield Driver(
                self.robot, [here if on_the_way else self.pose[:2], target], None, self.pace
            )
        )

    def _act(self, request: Request) -> Plan:
        task, action = self.scene, request.action
        assert isinstance(task, Task)
        # Wheels do not slip by whole cells, so the task's slip is put in here, on every backend.
        if (luck := randomness.uniform(self.stream)) < task.file.slip:
            action = task.slips[action, int(luck < task.file.slip / 2)]
        if action < 0:
            return "blocked"
        if task.moves:
            return (yield from self._to_next_stop(task, request, action))
        return (yield from self._stride(task.actions[action]))

    def _to_next_stop(self, task: Task, request: Request, action: int) -> Plan:
        assert task.moves
        stance, xy = task.stance(request.state), self.place.xy
        stop, direction = task.moves.stop[stance], task.moves.directions(stance)[action]
        if task.moves.on_the_spot[action]:
            return (yield self._drive(xy[[stop]], self.place.bearing(direction)))
        way = follow(self.place, stop, direction)[0]
        if not way or task.rewards.phase(request.episode).blocked[way[-1]]:
            return "blocked"
        heading, drive = self.pose[2], self._drive(xy[[stop, *way]])
        status = yield drive
        if status == "blocked":
            # Go back, so that the robot is once more in the state that it set out from.
            behind = drive.points[: drive.leg][::-1]
            if (
                yield Driver(self.robot, [self.pose[:2], *behind], heading, self.pace)
            ) != "arrived":
                return "timed_out"
        return status

    def _stride(self, action: str) -> Plan:
        """Turn, then drive one cell's length from here, or as much of it as there is room for."""
        if action in TURNS:
            heading = self.pose[2] + math.radians(ROAMING_TURNS[action])
        else:
            heading = self.place.bearing(DIRECTIONS.index(action))
        here = np.array([self.pose[:2]])
        stride = self.place.cell * np.array([[math.cos(heading), math.sin(heading)]])
        share = clear_share(self.place.walls, here, here + stride, SAFE_RADIUS * self.robot.radius)[
            0
        ]
        status = yield self._drive(
            [here[0], (here + share * stride)[0]], None if share > 0.5 else heading
        )
        return "blocked" if status == "arrived" and share < 1 else status

    def _drive_home(self, request: Request) -> Plan:
        home, closed = self.place.nearest(request.pose), set[tuple[int, int]]()
        for _ in range(MAX_DETOURS):
            route = self.place.route(self._way_in(), home, closed)
            if not route:
                break
            status = yield self._drive(self.place.xy[route], request.pose[2])
            if status == "arrived":
                return (yield from self._lead_in(request))
            if status == "blocked" and len(route) > 1:
                # Something that is not on the map closes the link that the robot is on.
                link = min(itertools.pairwise(route), key=self._distance_past)
                closed |= {link, link[::-1]}
                yield Driver(self.robot, [self.pose[:2], self.place.xy[link[0]]], None, self.pace)
        return "blocked"

    def _distance_past(self, link: tuple[int, int]) -> float:
        """How much longer a link gets if it must pass just in front of the robot."""
        x, y, heading = self.pose
        nose = (
            x + self.robot.radius * math.cos(heading),
            y + self.robot.radius * math.sin(heading),
        )
        a, b = self.place.xy[list(link)]
        return math.dist(a, nose) + math.dist(nose, b) - math.dist(a, b)

    def _way_in(self) -> int:
        """The nearest waypoint that the robot can drive straight to."""
        near = np.argsort(np.square(self.place.xy - self.pose[:2]).sum(1))[:12]
        here = np.tile(self.pose[:2], (len(near), 1))
        shares = clear_share(self.place.walls, here, self.place.xy[near], 1.1 * self.robot.radius)
        return int(near[shares.argmax()])

    def _lead_in(self, request: Request) -> Plan:
        """From the start to the first junction, if the start is not one itself."""
        way = self.scene.lead_in(request.pose)[0]
        return (yield self._drive(self.place.xy[way])) if len(way) > 1 else "arrived"
