"""A whole warehouse without ROS, in which robots hop from cell to cell."""

import contextlib
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.fleet.allocator import Allocator
from epuck_rl.fleet.couriers import Couriers
from epuck_rl.fleet.messages import Assignment, Preparation, Report
from epuck_rl.fleet.stations import Stations


class Wheels(Protocol):
    """Whatever moves the robots."""

    seconds: float
    """The length of a step."""

    @property
    def collisions(self) -> int: ...

    def step(self, now: float) -> None:
        """Move the robots, and let the couriers take their step."""

    def poses(self) -> np.ndarray: ...

    def close(self) -> None: ...


class Hops:
    """A step is the time that a robot at full pace needs for one cell."""

    def __init__(self, couriers: Couriers) -> None:
        self.couriers, self.traffic, warehouse = couriers, couriers.traffic, couriers.warehouse
        self.seconds, self.collisions = warehouse.cell_seconds, 0
        self.pace = np.array([robot.pace for robot in warehouse.robots])
        # Where the robots truly are, kept apart from what traffic believes.
        self.cell, self.target = self.traffic.cell.copy(), self.traffic.cell.copy()
        self._way = np.zeros(len(self.pace))
        self._covering = np.bincount(self.cell, minlength=self.traffic.floor.cells)

    def step(self, now: float) -> None:
        moving = self.cell != self.target
        # What is left over counts towards the next hop, so a hop takes 1 / pace steps on average.
        self._way += self.pace * moving
        arrived = (self._way >= 1 - 1e-9).nonzero()[0]
        self._way[arrived] -= 1
        self._covering[self.cell[arrived]] -= 1
        self.cell[arrived] = self.target[arrived]
        self.traffic.arrive(arrived)
        granted = self.couriers.step(now)
        self.target[granted] = entered = self.traffic.target[granted]
        np.add.at(self._covering, entered, 1)
        self.collisions += int(np.count_nonzero(self._covering[entered] > 1))

    def poses(self) -> np.ndarray:
        xy = self.traffic.floor.place.xy
        way = xy[self.target] - xy[self.cell]
        at = xy[self.cell] + self._way[:, None] * way
        return np.column_stack([at, np.arctan2(way[:, 1], way[:, 0])])

    def close(self) -> None:
        pass


class Simulation:
    def __init__(
        self, allocator: Allocator, couriers: Couriers, stations: Stations, wheels: Wheels
    ) -> None:
        self.allocator, self.couriers, self.stations = allocator, couriers, stations
        self.wheels = wheels
        self.now = couriers.now = allocator.now

    def step(self) -> None:
        self.now += self.wheels.seconds
        self.wheels.step(self.now)
        self.stations.step(self.now)
        self.allocator.now = self.now
        for part in (self.couriers, self.stations):
            self.deliver(part.outbox)
            part.outbox.clear()
        self.allocator.step(self.now)
        self.deliver(self.allocator.outbox)
        self.allocator.outbox.clear()

    def deliver(self, messages: Iterable[Any]) -> None:
        """Hand each message to the parts that subscribe to it on ROS."""
        for message in messages:
            with contextlib.suppress(InputError):
                if isinstance(message, Assignment | Preparation):
                    self.stations.receive(message)
                if isinstance(message, Assignment):
                    self.couriers.receive(message)
                elif not isinstance(message, Preparation | Report):
                    self.allocator.receive(message)
