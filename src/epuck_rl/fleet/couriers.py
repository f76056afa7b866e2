"""Each robot's side of a job: fetch it, bring it, ask at the station, and keep saying so."""

from dataclasses import dataclass

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.fleet.allocator import RENEWALS
from epuck_rl.fleet.messages import (
    STAGES,
    Assignment,
    Closures,
    Order,
    Report,
    RobotStatus,
    State,
    stamp_of,
)
from epuck_rl.fleet.pibt import NOWHERE
from epuck_rl.fleet.traffic import Traffic
from epuck_rl.fleet.warehouse import Warehouse


@dataclass(slots=True)
class Courier:
    sent: Assignment | None = None
    """The latest word from the allocator."""
    state: State = "idle"
    fetched: int = 0
    """The number of the assignment whose load it has picked up."""
    paused: bool = False
    silent: bool = False


class Couriers:
    """Pass it each message and call `step`. Then send the `outbox`."""

    def __init__(self, warehouse: Warehouse, traffic: Traffic) -> None:
        self.warehouse, self.traffic, self.floor = warehouse, traffic, traffic.floor
        self.numbers = {robot.name: number for number, robot in enumerate(warehouse.robots)}
        self.all = [Courier() for _ in warehouse.robots]
        self.outbox: list[RobotStatus | Closures | Report] = []
        self.now, self.stalls = 0.0, 0
        self._leased_until = np.full(len(self.all), np.inf)
        self._xy = self.floor.place.xy.tolist()
        self._changed: set[int] = set()
        self._spoke_at, self._closures = -np.inf, Closures(0)

    def receive(self, message: Assignment | Order) -> None:
        if isinstance(message, Order):
            self._obey(message)
        elif message.robot in self.numbers:  # others may have joined that are not steered here
            self._follow(self.numbers[message.robot], message)

    def silence(self, robot: int, silent: bool) -> None:
        """A silent robot keeps its cells, and nothing is said on its behalf."""
        self.all[robot].silent = silent
        self._refreeze(robot)

    def step(self, now: float) -> np.ndarray:
        """The robots that may now drive to the traffic's `target`."""
        self.now, traffic = now, self.traffic
        standing = (traffic.cell == traffic.goal) & (traffic.target == traffic.cell)
        for robot in (standing & (traffic.goal != NOWHERE) & ~traffic.frozen).nonzero()[0].tolist():
            self._reach_goal(robot)
        granted = traffic.step(now)
        if now - self._spoke_at >= self.warehouse.file.lease / RENEWALS:
            self._spoke_at, self._changed = now, set(range(len(self.all)))
            self._closures = Closures(0, (NOWHERE,))
            self._check_deadlines()
        self._changed.update(granted[traffic.goal[granted] == NOWHERE].tolist())
        self._speak()
        return granted

    def _follow(self, robot: int, sent: Assignment) -> None:
        courier = self.all[robot]
        before = courier.sent
        if before and sent is not before and _age(sent) < _age(before):
            raise InputError(f"assignment {sent.number} has been overtaken by a newer message")
        if before and _age(sent) == _age(before) and courier.state != "idle":
            self._leased_until[robot] = self.now + sent.lease
            return
        points = [point for point in (sent.pickup, sent.drop) if point]
        if not sent.drop or any(len(point) != 2 for point in points):
            raise InputError("pickup and drop are each an x and a y")
        cells = [self.floor.cell_at(*point) for point in points]
        courier.sent, self._leased_until[robot] = sent, self.now + sent.lease
        if sent.stage == "go":
            self._set(robot, "busy", cells[-1 if courier.fetched == sent.number else 0])
        else:
            self._set(robot, "asking" if sent.stage == "hand_over" else "idle")

    def _obey(self, order: Order) -> None:
        if order.robot not in self.numbers:
            raise InputError(f"unknown robot {order.robot!r}")
        robot = self.numbers[order.robot]
        courier = self.all[robot]
        if order.order != "remove":
            if courier.paused == (order.order == "pause"):
                raise InputError(
                    f"{order.robot} is {'already' if courier.paused else 'not'} paused"
                )
            courier.paused = order.order == "pause"
            self._refreeze(robot)
        elif not courier.silent:
            raise InputError(f"{order.robot} still reports its pose; switch it off first")
        else:
            self.traffic.put(robot, NOWHERE)
            self.traffic.close(f"stray {robot}", [], solid=True)

    def _refreeze(self, robot: int) -> None:
        self.traffic.freeze(robot, self.all[robot].paused or self.all[robot].silent)
        self._changed.add(robot)

    def _set(self, robot: int, state: State, goal: int = NOWHERE) -> None:
        self.all[robot].state, self.traffic.docked[robot] = state, state == "asking"
        self.traffic.send(robot, goal, self.now)
        self._changed.add(robot)
        if state == "idle":
            self._leased_until[robot] = np.inf

    def _reach_goal(self, robot: int) -> None:
        courier = self.all[robot]
        assert courier.sent
        courier.fetched, drop = courier.sent.number, self.floor.cell_at(*courier.sent.drop)
        if self.traffic.cell[robot] == drop:
            self._set(robot, "asking")
        else:
            self._set(robot, "busy", drop)

    def _check_deadlines(self) -> None:
        traffic, file = self.traffic, self.warehouse.file
        for robot in np.flatnonzero(self._leased_until < self.now).tolist():
            self._set(robot, "idle")
        late = (self.now - traffic.progress_at > file.stall) & (traffic.goal != NOWHERE)
        for robot in np.flatnonzero(late & ~traffic.frozen).tolist():
            name, place = self.warehouse.robots[robot].name, self.floor.place
            why = f"no nearer to {place.label(traffic.goal[robot])} for {file.stall:g} s"
            self.outbox.append(Report(stamp_of(self.now), name, "stalled", why))
            self.stalls += 1
            self._set(robot, "stuck")

    def _speak(self) -> None:
        stamp, floor = stamp_of(self.now), self.floor
        if (floor.kept_out, floor.solid) != self._closures[1:]:
            self._closures = Closures(stamp, floor.kept_out, floor.solid)
            self.outbox.append(self._closures)
        for number in sorted(self._changed):
            courier, robot = self.all[number], self.warehouse.robots[number]
            if not courier.silent:
                cell, sent = self.traffic.target[number], courier.sent
                state = "away" if courier.paused or cell == NOWHERE else courier.state
                job = (sent.job, sent.attempt) if sent and state != "idle" else ("", 0)
                x, y = self._xy[cell]
                body = (robot.speed, state, robot.capacity)
                self.outbox.append(RobotStatus(stamp, robot.name, x, y, *body, *job))
        self._changed.clear()


def _age(sent: Assignment) -> tuple[int, int]:
    return sent.number, STAGES.index(sent.stage)
