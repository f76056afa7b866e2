"""Messages in bulk, as every kind of storage hands them over: one buffer and arrays of offsets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

STORY = "epuck_rl/story.npz"
"""The name of the MCAP attachment that says which task a bag of ours is a run of."""
BLOCK_BYTES = 2_000_000
MAX_RECORD_BYTES = 500_000_000
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Topic(NamedTuple):
    name: str
    type: str


Wanted = Callable[[Topic], bool]


@dataclass
class Findings:
    """What reading a bag turns up besides its messages."""

    topics: dict[Topic, None] = field(default_factory=dict)
    """Every topic declared so far, in order, with or without messages."""
    story: bytes = b""
    damage: list[str] = field(default_factory=list)

    def note(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)


class Batch(NamedTuple):
    """Messages of one topic. Message i is `data[starts[i]:ends[i]]`, received at `times[i]` ns."""

    topic: Topic
    times: np.ndarray
    data: bytes
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, topic: Topic, times: np.ndarray, payloads: list[bytes]) -> "Batch":
        sizes = np.fromiter(map(len, payloads), np.int64)
        ends = np.cumsum(sizes)
        return cls(topic, times, b"".join(payloads), ends - sizes, ends)

    def payloads(self) -> Iterator[bytes]:
        for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True):
            yield self.data[start:end]


def by_topic(ids: np.ndarray, times: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each id with the positions at which it occurs, in order of time."""
    order = np.lexsort((times, ids))
    for rows in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1):
        if len(rows):
            yield int(ids[rows[0]]), rows


def numbers_at(data: bytes, dtype: str, offsets: np.ndarray) -> np.ndarray:
    """The number that starts at each byte offset. Offsets past the end read the last one."""
    count = len(data) - np.dtype(dtype).itemsize + 1
    if count < 1:
        return np.zeros(offsets.shape, dtype)
    return np.ndarray((count,), dtype, data, strides=(1,))[np.minimum(offsets, count - 1)]
