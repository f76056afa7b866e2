"""The robots that the allocator has heard from of late."""

from collections.abc import Container, Iterable

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.fleet.floor import FAR, Floor
from epuck_rl.fleet.messages import RobotStatus
from epuck_rl.fleet.task_file import MAX_ROBOTS


class Roster:
    def __init__(self, floor: Floor, expected: Iterable[str], now: float) -> None:
        self.floor = floor
        self._heard_at = dict.fromkeys(expected, now)
        self._statuses: dict[str, RobotStatus] = {}
        self._idle: dict[str, RobotStatus] = {}

    def hear(self, status: RobotStatus, now: float) -> RobotStatus | None:
        """Note a status, and return the one that it replaces."""
        before = self._statuses.get(status.robot)
        if before and status.stamp < before.stamp:
            raise InputError(f"a newer status of {status.robot} has come already")
        if not before and len(self._statuses) >= MAX_ROBOTS:
            raise InputError(f"the limit of {MAX_ROBOTS:,} robots is reached")
        if status.state != "away":
            self.floor.cell_at(status.x, status.y)
        self._statuses[status.robot], self._heard_at[status.robot] = status, now
        if status.state == "idle":
            self._idle[status.robot] = status
        else:
            self._idle.pop(status.robot, None)
        return before

    def release(self, robot: str) -> None:
        """A robot whose handover is over can be sent on before it has heard so."""
        if (status := self.present(robot)) and status.state == "asking":
            self._idle[robot] = status._replace(state="idle", job="", attempt=0)

    def drop_silent(self, since: float) -> list[str]:
        silent = [robot for robot, heard_at in self._heard_at.items() if heard_at < since]
        for robot in silent:
            for known in (self._heard_at, self._statuses, self._idle):
                known.pop(robot, None)
        return silent

    def present(self, robot: str) -> RobotStatus | None:
        status = self._statuses.get(robot)
        return status if status and status.state != "away" else None

    def idle(self, booked: Container[str]) -> list[RobotStatus]:
        return [status for robot, status in self._idle.items() if robot not in booked]

    def obstacle(self, weight: float, distances: np.ndarray) -> str:
        """Why no robot, busy or not, could fetch this weight from there; nothing if one could."""
        why = "no robot is at work"
        for status in self._statuses.values():
            if status.state == "away":
                continue
            if status.capacity >= weight:
                if distances[self.floor.cell_at(status.x, status.y)] < FAR:
                    return ""
                why = "no robot can get to it"
            elif why == "no robot is at work":
                why = f"no robot can carry {weight:g}"
        return why
