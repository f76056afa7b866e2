"""Simulated stations. They alone know each robot's true chance."""

import hashlib
from collections.abc import Sequence

import numpy as np

from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import Assignment, Handover, JobOutcome, Preparation, stamp_of
from epuck_rl.fleet.warehouse import Warehouse


class Truth:
    def __init__(self, warehouse: Warehouse) -> None:
        self.seed, file = warehouse.seed, warehouse.file
        self._stations = {name: number for number, name in enumerate(warehouse.stations)}
        self._robots = {robot.name: number for number, robot in enumerate(warehouse.robots)}
        # The last row serves robots that the task does not name.
        shape = len(self._robots) + 1, len(self._stations)
        low, high = sorted(file.chances)
        self._first = warehouse.draws("chances").uniform(low, high, shape)
        self._changes = sorted(file.changes, key=lambda change: change.after)

    def chances(self, stations: Sequence[str], robots: Sequence[str], now: float) -> np.ndarray:
        """For each of these stations, the chance of each of these robots."""
        rows = [self._robots.get(robot, -1) for robot in robots]
        chances = self._first[np.ix_(rows, [self._stations[name] for name in stations])].T
        for change in self._changes:
            if change.after <= now and change.robot in robots:
                chances[:, robots.index(change.robot)] = change.chance
        return chances

    def succeeds(self, sent: Assignment, now: float) -> bool:
        """An attempt's luck is the same whichever robot makes it, and whenever."""
        digest = hashlib.blake2b(f"{self.seed} {sent.job} {sent.attempt}".encode()).digest()
        luck = int.from_bytes(digest[:8], "big") / 2**64
        return bool(luck < self.chances([sent.station], [sent.robot], now)[0, 0])


class Stations:
    """Pass it each message and call `step`. Then commit the journal, and send the `outbox`."""

    def __init__(self, warehouse: Warehouse, journal: Journal) -> None:
        self.warehouse, self.journal, self.truth = warehouse, journal, Truth(warehouse)
        self.outbox: list[JobOutcome] = []
        self.now = 0.0
        self._done = {(done.job, done.attempt): done.success for done in journal.read(Handover)}
        self._quiet_until: dict[str, float] = {}
        self._ready: dict[str, tuple[str, float]] = {}
        """The robot that each arm has turned to, and when it will be ready for it."""
        self._working: dict[str, tuple[Assignment, float, float]] = {}
        """Each arm's handover, the robot's wait for it, and when it ends."""

    def receive(self, message: Assignment | Preparation) -> None:
        station, file = message.station, self.warehouse.file
        if station in self._working or station not in self.warehouse.stations:
            return
        if isinstance(message, Preparation):
            self._ready[station] = message.robot, self._ready_at(station, message.robot)
        elif message.stage == "hand_over":
            if (attempt := (message.job, message.attempt)) in self._done:
                # A repeat that comes at once has only crossed the outcome on its way.
                if self.now >= self._quiet_until.get(station, 0):
                    outcome = JobOutcome(stamp_of(self.now), *attempt, self._done[attempt])
                    self.outbox.append(outcome)
                return
            start = max(self._ready_at(station, message.robot), self.now)
            self._ready.pop(station, None)
            self._working[station] = message, start - self.now, start + file.service

    def step(self, now: float) -> None:
        self.now = now
        for station, (sent, waited, end) in list(self._working.items()):
            if end <= now:
                del self._working[station]
                self._quiet_until[station] = now + sent.lease / 3
                # The allocator's stamp, because its clock goes on across restarts.
                success = self.truth.succeeds(sent, sent.stamp / 1e9)
                self._done[sent.job, sent.attempt] = success
                self.journal.add(Handover(stamp_of(now), sent.job, sent.attempt, success, waited))
                self.outbox.append(JobOutcome(stamp_of(now), sent.job, sent.attempt, success))

    def _ready_at(self, station: str, robot: str) -> float:
        turned_to, ready_at = self._ready.get(station, ("", 0.0))
        return ready_at if turned_to == robot else self.now + self.warehouse.file.prepare
