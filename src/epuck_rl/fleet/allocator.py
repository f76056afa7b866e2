"""The allocator: gives out jobs under leases, accepts each attempt once, and readies the arms."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from epuck_rl.errors import InputError, RunError
from epuck_rl.fleet.arms import Forecast
from epuck_rl.fleet.backlog import Backlog, Entry
from epuck_rl.fleet.floor import FAR, Floor
from epuck_rl.fleet.jobs import station_named
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import (
    Assignment,
    Closures,
    Job,
    JobOutcome,
    Override,
    Preparation,
    Report,
    RobotStatus,
    stamp_of,
)
from epuck_rl.fleet.policies import FirstComeFirstServed, Offer
from epuck_rl.fleet.roster import Roster
from epuck_rl.fleet.warehouse import Warehouse

MAX_OPEN_JOBS = 200_000
RENEWALS = 3  # in each lease


class Allocator:
    """Pass it each message and call `step`. Then commit the journal, and send the `outbox`."""

    def __init__(
        self, warehouse: Warehouse, floor: Floor, policy: Any, journal: Journal, jobs: Iterable[Job]
    ) -> None:
        self.warehouse, self.file, self.floor = warehouse, warehouse.file, floor
        self.policy, self.journal = policy, journal
        self.backlog, self.forecast = Backlog(warehouse.stations), Forecast()
        self.outbox: list[Assignment | Preparation | Report] = []
        layout = [floor.cells, floor.place.cell, warehouse.stations]
        if journal.noted("layout", layout) != layout:
            raise InputError("this run had another floor or other stations; resume it as it was")
        journal.note("layout", layout)
        self.now: float = journal.noted("seconds", 0.0)
        for record in journal.read(Job, Assignment, JobOutcome, Override):
            self._apply(record)
            self.now = max(self.now, record.stamp / 1e9)
        # After a restart, every robot has a whole lease in which to speak up.
        self.roster = Roster(floor, self.backlog.booked, self.now)
        self._patient_until = self.now + self.file.lease
        self._source = (job for job in jobs if job.job not in self.backlog.entries)
        self._next_job = next(self._source, None)
        self._busy_at, self._renewed_at = self.now, -math.inf
        self._prepared: dict[str, str] = {}
        self._stirred: set[str] = set(warehouse.stations)
        self._unmatched = True
        self._closures = Closures(0)

    @property
    def finished(self) -> bool:
        """Whether every job so far is delivered, or has been blocked for long enough."""
        waited = self.now - self._busy_at > self.file.give_up
        more = self._next_job is not None and self.backlog.open < MAX_OPEN_JOBS / 2
        return not more and (not self.backlog.open or waited)

    def receive(self, message: Job | RobotStatus | JobOutcome | Override | Closures) -> None:
        """Raises InputError, with nothing changed, for a message that it cannot accept."""
        if isinstance(message, RobotStatus):
            self._hear(message)
        elif isinstance(message, JobOutcome):
            self._conclude(message)
        elif isinstance(message, Job):
            self._take(message)
            self.outbox.append(Report(stamp_of(self.now), message.job, "accepted", ""))
        elif isinstance(message, Override):
            self._override(message)
        elif message[1:] != self._closures[1:]:
            self.floor.close(message.kept_out, message.solid)
            self._closures = message
            self._reconsider()

    def step(self, now: float) -> None:
        self.now, backlog, stamp = now, self.backlog, stamp_of(now)
        while (job := self._next_job) and job.stamp <= stamp and backlog.open < MAX_OPEN_JOBS / 2:
            if job.job not in backlog.entries:
                self._take(job)
            self._next_job = next(self._source, None)
        if now - self._renewed_at >= self.file.lease / RENEWALS:
            self._renew()
        if self._unmatched:
            self._unmatched = False
            self._match()
        self._prepare()
        queued = backlog.open - len(backlog.aside) - len(backlog.booked)
        working = (not entry.blocked for entry in backlog.booked.values())
        if any(working) or (queued and not backlog.booked) or not backlog.open:
            self._busy_at = now

    def commit(self) -> None:
        """Keep the journal, with the time and the blocked jobs for the run's summary."""
        self.journal.commit()
        self.journal.note("seconds", self.now)
        self.journal.note("blocked", self.blocked())

    def blocked(self) -> dict[str, str]:
        """Why each job that cannot be delivered cannot."""
        entries = (*self.backlog.aside.values(), *self.backlog.booked.values())
        return {entry.job.job: entry.blocked for entry in entries if entry.blocked}

    def _record(self, record: Job | Assignment | JobOutcome | Override) -> None:
        record = record._replace(stamp=stamp_of(self.now))
        self.journal.add(record)
        self._apply(record)
        self._unmatched = True
        if isinstance(record, Assignment):
            self.outbox.append(record)
            self._stirred.add(record.station)

    def _apply(self, record: Job | Assignment | JobOutcome | Override) -> None:
        sent = None if isinstance(record, Job) else self.backlog.entries[record.job].current
        if sent and isinstance(record, JobOutcome):
            self.policy.learn(sent.station, sent.robot, record.success)
        elif sent and isinstance(record, Assignment) and record.stage == "hand_over":
            self.forecast.learn(sent, record.stamp)
        self.backlog.apply(record)

    def _take(self, job: Job) -> None:
        if job.job in self.backlog.entries:
            raise InputError(f"job {job.job!r} is known already")
        if self.backlog.open >= MAX_OPEN_JOBS:
            raise InputError(f"the limit of {MAX_OPEN_JOBS:,} waiting jobs is reached")
        if len(job.pickup) not in (0, 2):
            raise InputError("pickup: expected x and y, with a space between them")
        if job.pickup:
            self.floor.cell_at(*job.pickup)
        self._record(job._replace(station=station_named(job.station, self.warehouse.stations)))

    def _hear(self, status: RobotStatus) -> None:
        before = self.roster.hear(status, self.now)
        if (
            not before
            or before.capacity != status.capacity
            or before.state == "away" != status.state
        ):
            self._reconsider()
        elif status.state == "idle" and before[1:] != status[1:]:
            self._unmatched = True
        entry = self.backlog.booked.get(status.robot)
        sent = entry.current if entry else None
        if sent and sent.stage == "go":
            current = (status.job, status.attempt) == (sent.job, sent.attempt)
            if status.state == "away":
                self._end(sent, "the robot is paused or has left")
            elif current and status.state == "stuck":
                self._end(sent, "the robot could not get through")
            elif current and status.state == "asking":
                self._record(sent._replace(stage="hand_over"))

    def _conclude(self, outcome: JobOutcome) -> None:
        entry = self.backlog.entry(outcome.job)
        if not entry.current or outcome.attempt != entry.attempt:
            state = "over" if 0 < outcome.attempt <= entry.attempt else "unknown"
            raise InputError(f"attempt {outcome.attempt} at job {outcome.job!r} is {state}")
        self._record(outcome)
        self._report(entry, "")
        self.roster.release(entry.current.robot)
        self._end(entry.current, "delivered" if outcome.success else "the handover failed")

    def _override(self, override: Override) -> None:
        entry, status = self.backlog.entry(override.job), self.roster.present(override.robot)
        sent = entry.current
        if entry.delivered or (sent and sent.stage == "hand_over"):
            raise InputError(f"job {override.job!r} is delivered, or being handed over")
        if override.robot == (sent.robot if sent else entry.pinned):
            raise InputError(f"{override.robot} has job {override.job!r} already")
        if not status:
            raise InputError(f"robot {override.robot!r} is unknown, silent or away")
        if math.isinf(self._travel([entry.job], [status])[0, 0]):
            raise InputError(f"{override.robot} cannot carry job {override.job!r}, or get there")
        if sent:
            self._end(sent, f"the operator gave it to {override.robot}")
        self._record(override)

    def _end(self, sent: Assignment, why: str) -> None:
        self._record(sent._replace(stage="over", why=why))

    def _reconsider(self) -> None:
        self.backlog.reconsider()
        self._unmatched = True

    def _renew(self) -> None:
        """Take back the jobs of silent robots, and repeat all that still holds."""
        self._renewed_at, stamp = self.now, stamp_of(self.now)
        for robot in self.roster.drop_silent(self.now - self.file.lease):
            self.outbox.append(Report(stamp, robot, "silent", "it has missed a whole lease"))
            entry = self.backlog.booked.get(robot)
            # A handover may be succeeding unheard, so only its outcome can end it.
            if entry and entry.current and entry.current.stage == "go":
                self._end(entry.current, "the robot fell silent")
        for entry in self.backlog.booked.values():
            assert entry.current
            self.outbox.append(sent := entry.current)
            if sent.stage == "hand_over" and (stamp - sent.stamp) / 1e9 > self._handover_seconds:
                self._report(entry, f"{sent.station} has not published the outcome")
        self.outbox += [Preparation(stamp, *choice) for choice in self._prepared.items()]
        self._unmatched = True

    @property
    def _handover_seconds(self) -> float:
        return self.file.prepare + self.file.service + self.file.stall

    def _report(self, entry: Entry, why: str) -> None:
        if why != entry.blocked:
            state: Any = "blocked" if why else "unblocked"
            self.outbox.append(Report(stamp_of(self.now), entry.job.job, state, why))
            entry.blocked = why

    def _match(self) -> None:
        self._honour_overrides()
        idle = self.roster.idle(self.backlog.booked)
        entries = [entry for station in self.backlog.queues for entry in self._next_at(station)]
        if not entries or not idle:
            return
        jobs = [entry.job for entry in entries]
        waited = self.now - np.array([entry.offered_at for entry in entries], float)
        travel = self._travel(jobs, idle)
        if not np.isfinite(travel).any():
            return
        for job, robot, why in self.policy.match(Offer(jobs, idle, travel.copy(), waited)):
            if job not in range(len(jobs)) or robot not in range(len(idle)):
                raise RunError(f"the allocator chose job {job} and robot {robot}, not on offer")
            if math.isinf(seconds := travel[job, robot]):
                pair = f"{jobs[job].job} to {idle[robot].robot}"
                raise RunError(f"the allocator gave {pair}, which is taken or cannot do it")
            travel[job, :] = travel[:, robot] = math.inf
            self._assign(entries[job], idle[robot].robot, float(seconds), str(why))

    def _honour_overrides(self) -> None:
        for entry in [entry for entry in self.backlog.aside.values() if entry.pinned]:
            status = self.roster.present(entry.pinned)
            seconds = self._travel([entry.job], [status])[0, 0] if status else math.inf
            if math.isinf(seconds) and self.now >= self._patient_until:
                entry.pinned = ""
                self._reconsider()
            elif status in self.roster.idle(self.backlog.booked) and math.isfinite(seconds):
                self._assign(entry, entry.pinned, float(seconds), "the operator chose this robot")

    def _next_at(self, station: str) -> list[Entry]:
        """The oldest jobs that the station has room for. Blocked ones are set aside."""
        queue, chosen = self.backlog.queues[station], list[Entry]()
        room = self._places(station) - len(self.backlog.underway[station])
        while len(chosen) < min(room, len(queue)):
            entry = queue[len(chosen)]
            why = self._obstacle(entry)
            if why and self.now < self._patient_until:
                break
            self._report(entry, why)
            if why:
                self.backlog.set_aside(entry)
            else:
                entry.offered_at = self.now if entry.offered_at is None else entry.offered_at
                chosen.append(entry)
        return chosen

    def _places(self, station: str) -> int:
        """Unless the task fixes the queue, a station with more of the work gets more robots."""
        backlog, usual = self.backlog, self.warehouse.queue
        if self.file.queue:
            return usual
        own = len(backlog.queues[station]) + len(backlog.underway[station])
        share = own * len(backlog.queues) / max(backlog.open - len(backlog.aside), 1)
        return min(max(round(usual * share), 1), 2 * usual)

    def _obstacle(self, entry: Entry) -> str:
        job = entry.job
        if entry.tries >= self.file.attempts:
            return f"{entry.tries} attempts have failed"
        first, rest = self._legs(job)
        if rest == FAR:
            return f"there is no way from its pickup to {job.station}"
        return self.roster.obstacle(job.weight, self.floor.distances(first))

    def _legs(self, job: Job) -> tuple[int, int]:
        """The first cell to go to, and the moves from there to the station."""
        station = self.warehouse.stations[job.station]
        first = self.floor.cell_at(*job.pickup) if job.pickup else station
        return first, int(self.floor.distances(station)[first])

    def _travel(self, jobs: list[Job], robots: list[RobotStatus]) -> np.ndarray:
        cells = np.array([self.floor.cell_at(robot.x, robot.y) for robot in robots])
        legs = [self._legs(job) for job in jobs]
        way = np.array([self.floor.distances(first)[cells] for first, _ in legs], float)
        way += np.array([rest for _, rest in legs])[:, None]
        heavy = np.greater.outer([job.weight for job in jobs], [r.capacity for r in robots])
        seconds = way * self.floor.place.cell / [robot.speed for robot in robots]
        return np.where(heavy | (way >= FAR), math.inf, seconds)

    def _assign(self, entry: Entry, robot: str, travel: float, why: str) -> None:
        job, number = entry.job, self.backlog.assignments + 1
        drop = tuple(self.floor.place.xy[self.warehouse.stations[job.station]].tolist())
        who = (job.job, entry.attempt + 1, robot, job.station)
        terms = (round(travel, 2), self.file.lease, why)
        self._report(entry, "")
        self._record(Assignment(0, number, *who, "go", job.pickup, drop, *terms))

    def _prepare(self) -> None:
        if isinstance(self.policy, FirstComeFirstServed):
            return
        for station in sorted(self._stirred):
            underway, before = self.backlog.underway[station].values(), self._prepared.get(station)
            if not underway or any(sent.stage == "hand_over" for sent in underway):
                self._prepared.pop(station, None)
            elif (robot := self.forecast.next_to_ask(underway)) != before:
                self._prepared[station] = robot
                self.outbox.append(Preparation(stamp_of(self.now), station, robot))
        self._stirred.clear()
