"""Every job that the allocator has taken on, and how far it has got."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from epuck_rl.errors import InputError
from epuck_rl.fleet.messages import Assignment, Job, JobOutcome, Override


@dataclass(eq=False, slots=True)
class Entry:
    job: Job
    attempt: int = 0
    tries: int = 0
    """Attempts since the operator last gave it to a robot."""
    current: Assignment | None = None
    delivered: bool = False
    blocked: str = ""
    """Why it cannot be delivered, as last reported."""
    offered_at: float | None = None
    pinned: str = ""
    """The robot that the operator has given it to."""


class Backlog:
    """It changes only through `apply`, so that the journal's records rebuild it after a crash."""

    def __init__(self, stations: Iterable[str]) -> None:
        self.entries: dict[str, Entry] = {}
        self.queues: dict[str, deque[Entry]] = {name: deque() for name in stations}
        self.underway: dict[str, dict[str, Assignment]] = {name: {} for name in self.queues}
        """For each station, the assignment of each robot that is on its way or there."""
        self.booked: dict[str, Entry] = {}
        self.aside: dict[str, Entry] = {}
        """Jobs that are out of their queue, because they are blocked or pinned."""
        self.assignments = self.delivered = 0

    def entry(self, job: str) -> Entry:
        if job not in self.entries:
            raise InputError(f"unknown job {job!r}")
        return self.entries[job]

    @property
    def open(self) -> int:
        return len(self.entries) - self.delivered

    def unfinished(self) -> list[Entry]:
        queued = [entry for queue in self.queues.values() for entry in queue]
        return [*queued, *self.booked.values(), *self.aside.values()]

    def apply(self, record: Job | Assignment | JobOutcome | Override) -> None:
        if isinstance(record, Job):
            self.entries[record.job] = Entry(record)
            self.queues[record.station].append(self.entries[record.job])
            return
        entry = self.entries[record.job]
        if isinstance(record, JobOutcome):
            entry.delivered = record.success
            self.delivered += record.success
        elif isinstance(record, Override):
            entry.pinned, entry.tries = record.robot, 0
            self.set_aside(entry)
        elif record.stage == "over":
            del self.booked[record.robot], self.underway[record.station][record.robot]
            entry.current = None
            if not entry.delivered:
                self.queues[record.station].appendleft(entry)
        else:
            if record.stage == "go":
                if not self.aside.pop(record.job, None):
                    self.queues[record.station].remove(entry)
                entry.attempt, entry.tries = record.attempt, entry.tries + 1
                entry.pinned, entry.offered_at = "", None
                self.assignments = record.number
            entry.current = self.underway[record.station][record.robot] = record
            self.booked[record.robot] = entry

    def set_aside(self, entry: Entry) -> None:
        if entry.job.job not in self.aside:
            self.queues[entry.job.station].remove(entry)
            self.aside[entry.job.job] = entry

    def reconsider(self) -> None:
        """Put the blocked jobs back at the front of their queues."""
        for name, entry in reversed(list(self.aside.items())):
            if not entry.pinned:
                self.queues[entry.job.station].appendleft(self.aside.pop(name))
