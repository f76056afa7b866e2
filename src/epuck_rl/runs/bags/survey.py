"""One pass through a bag that keeps what a report needs, in memory that hardly grows with it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl.runs.bags import decoding
from epuck_rl.runs.bags.blocks import Batch, Topic
from epuck_rl.runs.bags.reader import Bag
from epuck_rl.runs.bags.routes import Route
from epuck_rl.runs.bags.timing import Timing
from epuck_rl.runs.bags.tracks import ODOMETRY, decode_track, holds_poses, main_topic

KEPT_POSES = 200_000
"""In all topics together."""


class Survey:
    def __init__(self, path: Path, kinds: dict[str, type] | None = None) -> None:
        """`kinds` names the topics whose records are wanted, besides the transitions."""
        bag, self._kinds = Bag(path), kinds or {}
        self.path, self.findings = bag.path, bag.findings
        self.timings: dict[Topic, Timing] = defaultdict(Timing)
        self.routes: dict[Topic, Route] = defaultdict(Route)
        self.records: dict[str, list[Any]] = defaultdict(list)
        """Each record with its time in the bag, by the topic's full name."""
        self.tables: dict[str, np.ndarray] = {}
        """The last message of each `mdp/table`."""
        self._steps: dict[str, list[np.ndarray]] = defaultdict(list)
        for batch in bag.batches(self._wants):
            self.timings[batch.topic].add(batch.times)
            self._take(batch)
        for route in self.routes.values():
            route.finish()
        self.routes = {topic: route for topic, route in self.routes.items() if route.poses}
        self.transitions = {
            name: decoding.counted(np.concatenate(self._steps.pop(name))) for name in [*self._steps]
        }

    @property
    def start(self) -> int:
        return min((timing.first for timing in self.timings.values()), default=0)

    @property
    def seconds(self) -> float:
        return (max((t.last for t in self.timings.values()), default=0) - self.start) / 1e9

    @property
    def odometry(self) -> Topic | None:
        counts = {topic: route.poses for topic, route in sorted(self.routes.items())}
        return main_topic(counts) if counts else None

    @property
    def estimates(self) -> list[Topic]:
        """The poses of our own state estimators."""
        return sorted(topic for topic in self.routes if f"/{topic.name}".endswith("/mdp/pose"))

    @property
    def driven(self) -> list[Topic]:
        """The odometry of each robot of our own fleet. Elsewhere, several may be of one robot."""
        if len(self.estimates) > 1:
            return sorted(topic for topic in self.routes if topic.type == ODOMETRY)
        return [self.odometry] if self.odometry else []

    @property
    def steps(self) -> np.ndarray:
        """The transitions of the first learner."""
        if not self.transitions:
            return np.zeros(0, decoding.TRANSITIONS)
        return self.transitions[min(self.transitions)]

    def _wants(self, topic: Topic) -> bool:
        ours = any(decoding.is_topic(topic, name) for name in ("mdp/transition", *self._kinds))
        return ours or holds_poses(topic) or decoding.is_topic(topic, "mdp/table", decoding.NUMBERS)

    def _take(self, batch: Batch) -> None:
        topic = batch.topic
        if holds_poses(topic):
            track = decode_track(batch)
            if len(track.stamps) < len(batch.times):
                self.findings.note(f"{topic.name} has damaged or NaN poses, which are left out")
            self.routes[topic].add(track, KEPT_POSES // len(self.routes))
        elif decoding.is_topic(topic, "mdp/transition"):
            self._steps[topic.name].append(decoding.transitions(batch, self.findings))
        elif decoding.is_topic(topic, "mdp/table", decoding.NUMBERS):
            last = Batch(topic, batch.times[-1:], batch.data, batch.starts[-1:], batch.ends[-1:])
            for _, message in decoding.messages(last, self.findings):
                self.tables[topic.name] = np.array(message.data)
        for name, kind in self._kinds.items():
            if decoding.is_topic(topic, name):
                self.records[topic.name] += decoding.records(kind, batch, self.findings)
