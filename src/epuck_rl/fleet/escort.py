"""Between traffic and robots that really drive: poses and outcomes in, requests out."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from epuck_rl.fleet.couriers import Couriers
from epuck_rl.fleet.messages import Report, stamp_of
from epuck_rl.fleet.pibt import NOWHERE
from epuck_rl.records import Outcome, Request

# In cells. A robot that is sent on before it has stopped turns while it rolls, and so skids.
THERE, NEAR_ENOUGH, OFF_COURSE, AROUND_A_STRAY = 0.02, 0.15, 0.5, 1.5
SILENCE = 1 / 3  # of a lease
RETRIES = 3
OBSTACLE_SECONDS = 30.0


class Escort:
    """Pass it each pose and outcome, and call `step`. Then keep its state, and send `requests`."""

    def __init__(self, couriers: Couriers, first_request: int = 0) -> None:
        self.couriers, self.traffic, self.floor = couriers, couriers.traffic, couriers.floor
        self.warehouse, count = couriers.warehouse, len(couriers.all)
        self.requests: list[tuple[int, Request]] = []
        self.now = 0.0
        self._numbers = itertools.count(first_request + 1)
        self._xy, self._cell = self.floor.place.xy.tolist(), self.floor.place.cell
        self._heard_at = [-math.inf] * count
        self._asked: dict[int, tuple[int, float]] = {}
        """The number of each driving robot's request, and when to send another."""
        self._failures = [0] * count
        self._obstacles: dict[int, float] = {}
        self._stranded: set[int] = set()
        """Robots that cannot finish their move. They count as silent, but keep trying."""
        for robot in range(count):
            couriers.silence(robot, True)

    def hear_pose(self, robot: int, point: Sequence[float]) -> None:
        traffic, self._heard_at[robot] = self.traffic, self.now
        if self.couriers.all[robot].silent and robot not in self._stranded:
            self.couriers.silence(robot, False)
        if (cell := traffic.cell[robot]) == NOWHERE:
            self._bring_in(robot, point)
            return
        here = self._xy[cell]
        there = self._xy[traffic.target[robot]] if traffic.granted[robot] else here
        if there is not here and math.dist(point, there) < THERE * self._cell:
            self._arrive(robot)
        elif _off_the_way(point, here, there) > OFF_COURSE * self._cell:
            why = f"it is at {point[0]:.2f},{point[1]:.2f}, outside the cells that it holds"
            name = self.warehouse.robots[robot].name
            self.couriers.outbox.append(Report(stamp_of(self.now), name, "astray", why))
            traffic.put(robot, NOWHERE)
            self._ask(robot, point)  # which stops it
            del self._asked[robot]
            self._bring_in(robot, point)

    def hear_outcome(self, robot: int, outcome: Outcome) -> None:
        if robot not in self._asked or outcome.number != self._asked[robot][0]:
            return
        traffic = self.traffic
        del self._asked[robot]
        if not traffic.granted[robot]:
            return
        if outcome.status == "arrived":
            self._arrive(robot)
            return
        self._failures[robot] += 1
        if outcome.status == "lost" or self._failures[robot] >= 2 * RETRIES:
            self._strand(robot, outcome.status)
        elif self._failures[robot] == RETRIES:  # something that is not on the map is in the way
            self._obstacles[int(traffic.target[robot])] = self.now + OBSTACLE_SECONDS
            traffic.turn_back(robot)

    def see_people(self, source: str, points: Sequence[Sequence[float]]) -> None:
        # A robot may already have been granted one more cell.
        reach = self.warehouse.file.clearance + self.warehouse.robot.radius + self._cell
        self.traffic.close(source, self.floor.near(points, reach), solid=True)

    def step(self, now: float) -> None:
        self.now, traffic, couriers = now, self.traffic, self.couriers
        lease = self.warehouse.file.lease
        if now < lease and -math.inf in self._heard_at:
            return  # a robot that has not spoken yet may not be where it was left
        for robot, heard_at in enumerate(self._heard_at):
            if now - heard_at > SILENCE * lease and not couriers.all[robot].silent:
                couriers.silence(robot, True)
        self._obstacles = {cell: until for cell, until in self._obstacles.items() if until > now}
        seen = [cell for cell in self._obstacles if traffic.owner[cell] == NOWHERE]
        traffic.close("unmapped", seen, solid=True)
        couriers.step(now)
        for robot in traffic.granted.nonzero()[0].tolist():
            if self._due(robot):
                self._ask(robot, self._xy[traffic.target[robot]])

    def _due(self, robot: int) -> bool:
        overdue = self._asked.get(robot, (0, 0.0))[1] <= self.now
        trying = robot in self._stranded and not self.couriers.all[robot].paused
        return overdue and (trying or not self.traffic.frozen[robot])

    def _strand(self, robot: int, status: str) -> None:
        """Or the robots behind it would wait for ever for a move that it cannot make."""
        self._asked[robot] = 0, self.now + OBSTACLE_SECONDS
        if robot not in self._stranded:
            self._stranded.add(robot)
            self.couriers.silence(robot, True)
            name, why = self.warehouse.robots[robot].name, f"its move ends as {status}"
            self.couriers.outbox.append(Report(stamp_of(self.now), name, "astray", why))

    def _ask(self, robot: int, point: Sequence[float]) -> None:
        number, pace = next(self._numbers), self.warehouse.robots[robot].pace
        self._asked[robot] = number, self.now + (5 + 3 * self.warehouse.cell_seconds) / pace
        self.requests.append((robot, Request(stamp_of(self.now), number, "go_to", pose=(*point,))))

    def _arrive(self, robot: int) -> None:
        self.traffic.arrive(robot)
        self._asked.pop(robot, None)
        self._failures[robot] = 0
        self._stranded.discard(robot)

    def _bring_in(self, robot: int, point: Sequence[float]) -> None:
        """Others keep clear of a robot that is off its cells, until it is on a free one again."""
        traffic, cell = self.traffic, self.floor.place.nearest(point)
        away, free = math.dist(point, self._xy[cell]) / self._cell, traffic.owner[cell] == NOWHERE
        around = self.floor.near([point], AROUND_A_STRAY * self._cell)
        if free and away < NEAR_ENOUGH:
            traffic.close(f"stray {robot}", [], solid=True)
            traffic.put(robot, cell)
            self._stranded.discard(robot)
            self._asked.pop(robot, None)
            return
        traffic.close(f"stray {robot}", around, solid=True)
        still = not any(traffic.granted[other] for other in traffic.owner[around] if other >= 0)
        if free and still and away < 1 and self._due(robot):
            self._ask(robot, self._xy[cell])

    def state_dict(self) -> dict[str, Any]:
        """What a restarted traffic must know before it lets any robot move."""
        traffic, couriers = self.traffic, self.couriers.all
        areas = {"kept_out": dict(traffic.kept_out), "solid": dict(traffic.solid)}
        robots = [[courier.paused, courier.fetched] for courier in couriers]
        return traffic.state_dict() | areas | {"robots": robots}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        if len(saved["robots"]) != len(self.couriers.all):
            return
        self.traffic.load_state_dict(saved)
        self.traffic.kept_out, self.traffic.solid = dict(saved["kept_out"]), dict(saved["solid"])
        for courier, (paused, fetched) in zip(self.couriers.all, saved["robots"], strict=True):
            courier.paused, courier.fetched = paused, fetched


def _off_the_way(point: Sequence[float], start: Sequence[float], end: Sequence[float]) -> float:
    """The distance from a point to the straight way between two others."""
    along, to_point = complex(*end) - complex(*start), complex(*point) - complex(*start)
    share = min(max((to_point / along).real, 0), 1) if along else 0
    return abs(to_point - share * along)
