"""The `traffic` node: assignments, poses and the operator's word in; each robot's next cell out."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PolygonStamped, PoseArray, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid

from epuck_rl.errors import InputError
from epuck_rl.fleet.areas import cells_in_mask, cells_in_polygon
from epuck_rl.fleet.escort import Escort
from epuck_rl.fleet.floor import Floor
from epuck_rl.fleet.messages import Assignment, Closures, Order, RobotStatus
from epuck_rl.nodes import packed
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.fleet_base import NEWS, FleetNode
from epuck_rl.nodes.messages import FRESHEST, LATEST, read_pose
from epuck_rl.records import Outcome
from epuck_rl.runs.warehouse import WarehouseExperiment
from epuck_rl.world.maps import OccupancyMap

MAX_OBSTACLES = MAX_PEOPLE = 1000


class TrafficNode(FleetNode):
    sync = False  # it notes every grant, and after a power cut the robots say where they are

    def __init__(self, run: Run[WarehouseExperiment], address: str) -> None:
        super().__init__(run, address)
        self.experiment.rehearse()
        self.warehouse = self.experiment.warehouse
        self.couriers = self.experiment.couriers(Floor(self.warehouse.place))
        self.traffic = self.couriers.traffic
        self.escort = Escort(self.couriers, first_request=time.time_ns() // 1000)
        self.saved = self.journal.noted("traffic")
        if self.saved:
            self.escort.load_state_dict(self.saved)
        self.offer(RobotStatus, Closures)
        self.accept(self.couriers.receive, Assignment, Order)
        self.ask = []
        self.pose_stamps = [0] * len(self.warehouse.robots)
        for number, robot in enumerate(self.warehouse.robots):
            topic = f"{robot.name}/mdp"
            self.ask.append(self.record_sender(f"{topic}/request"))
            hear = partial(self.escort.hear_outcome, number)
            self.listen_for_records(Outcome, f"{topic}/outcome", hear)
            see = partial(self._pose, number)
            kind = PoseWithCovarianceStamped
            self.listen_for_numbers(kind, packed.POSE, f"{topic}/pose", see, FRESHEST)
        self.checking(PolygonStamped, "fleet/add_obstacle", self._add_obstacle, NEWS)
        self.checking(PolygonStamped, "fleet/remove_obstacle", self._remove_obstacle, NEWS)
        self.checking(OccupancyGrid, "keepout_filter_mask", self._mask, LATEST)
        self.checking(PoseStamped, "fleet/person", self._person, FRESHEST)
        self.checking(PoseArray, "fleet/people", self._people, FRESHEST)

    def step(self) -> None:
        self.escort.step(self.now)
        if (state := self.escort.state_dict()) != self.saved:
            self.journal.note("traffic", state)
            self.saved = state
        for robot, request in self.escort.requests:
            # A pilot orders requests by stamp, so they bear the time of its own robot's clock.
            self.ask[robot](request._replace(stamp=self.pose_stamps[robot]))
        self.escort.requests.clear()
        self.send(self.couriers.outbox)

    def _pose(self, robot: int, stamp: int, x: float, y: float, *_: float) -> None:
        if math.isfinite(x + y):
            self.pose_stamps[robot] = max(self.pose_stamps[robot], stamp)
            self.escort.hear_pose(robot, (x, y))

    def _add_obstacle(self, message: PolygonStamped) -> None:
        corners = _points(message, message.polygon.points)
        cells = cells_in_polygon(self.warehouse, corners)
        if (name := _name_of(corners)) in self.traffic.kept_out:
            raise InputError("this obstacle is there already")
        if not cells:
            raise InputError("the polygon is nowhere near the floor")
        if len(self.traffic.kept_out) >= MAX_OBSTACLES:
            raise InputError(f"the limit of {MAX_OBSTACLES:,} obstacles is reached")
        self.traffic.close(name, cells)

    def _remove_obstacle(self, message: PolygonStamped) -> None:
        """The one with these corners; with none, all."""
        corners = _points(message, message.polygon.points)
        start = _name_of(corners)
        names = [n for n in self.traffic.kept_out if n == start or (not corners and n != "mask")]
        if not names:
            raise InputError("there is no such obstacle")
        for name in names:
            self.traffic.close(name, [])

    def _mask(self, message: OccupancyGrid) -> None:
        info, origin = message.info, read_pose(message.info.origin)
        _points(message, [info.origin.position])
        if len(message.data) != info.width * info.height or not 0 < info.resolution < math.inf:
            raise InputError("expected width times height values, and a resolution above 0")
        values = np.asarray(message.data, np.int8).reshape(info.height, info.width)
        mask = OccupancyMap(values, info.resolution, origin)
        self.traffic.close("mask", cells_in_mask(self.warehouse, mask))

    def _person(self, message: PoseStamped) -> None:
        self.escort.see_people("person", _points(message, [message.pose.position]))

    def _people(self, message: PoseArray) -> None:
        points = _points(message, [pose.position for pose in message.poses])
        self.escort.see_people("people", points)
        if not points:
            self.escort.see_people("person", [])


def _points(message: Any, points: list[Any]) -> list[tuple[float, float]]:
    if message.header.frame_id.strip("/") not in ("", "map"):
        raise InputError(f"expected the frame 'map', not {message.header.frame_id!r:.60}")
    if len(points) > MAX_PEOPLE:
        raise InputError(f"more than the limit of {MAX_PEOPLE:,} points")
    if not all(abs(point.x) + abs(point.y) < 1e9 for point in points):
        raise InputError("a coordinate is not a number")
    return [(point.x, point.y) for point in points]


def _name_of(corners: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:.3f},{y:.3f}" for x, y in sorted(corners))
