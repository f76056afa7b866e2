"""The pilot: carries out one request at a time, and says how it went."""

import itertools
import math
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.records import Request, Status
from epuck_rl.robot.driver import OFF_LINE, STOP, Command, Driver, Point
from epuck_rl.world.moves import TURNS, follow
from epuck_rl.world.places import DIRECTIONS, SAFE_RADIUS
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene
from epuck_rl.world.task import Task
from epuck_rl.world.walls import clear_share

# A plan yields each drive in turn, is told how it ended, and returns how the whole request did.
Plan = Generator[Driver, Status, Status]
ROAMING_TURNS = {"forward": 0.0, "turn_right": -45.0, "turn_back": 180.0, "turn_left": 45.0}
MAX_DETOURS = 20


class Pilot:
    def __init__(self, scene: Scene, seed: int, pace: float = 1.0) -> None:
        """`pace` is the share of the usual speed at which it drives."""
        self.scene, self.place, self.robot, self.pace = scene, scene.place, scene.robot, pace
        self.stream = randomness.stream(seed, "slip")
        self.pose: Pose = (0.0, 0.0, 0.0)
        self._plan: Plan | None = None
        self._driver: Driver | None = None

    def begin(self, request: Request) -> None:
        """Drop whatever it was doing, and take up this request."""
        plans = {
            "act": self._act,
            "go_to": self._go_to,
            "drive_home": self._drive_home,
            "teleport": self._lead_in,
        }
        self._plan, self._driver = plans[request.kind](request), None

    def step(self, pose: Pose, room_ahead: float, seconds: float) -> tuple[Command, Status | None]:
        """The command for this tick; and once, when the request is over, its status."""
        self.pose = pose
        if not self._plan:
            return STOP, None
        try:
            self._driver = self._driver or next(self._plan)
            command = self._driver.step(pose, room_ahead, seconds)
            while self._driver.status:
                self._driver = self._plan.send(self._driver.status)
                command = self._driver.step(pose, room_ahead, 0.0)
        except StopIteration as end:
            self._plan = None
            return STOP, end.value
        return command, None

    def state_dict(self) -> dict[str, Any]:
        return {"stream": self.stream}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.stream[:] = saved["stream"]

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
