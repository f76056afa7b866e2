"""The messages of our own graph out of a bag: records, transitions and tables of numbers."""

import functools
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.records import Transition, from_fields
from epuck_rl.runs.bags.blocks import Batch, Findings, Topic

R = TypeVar("R", bound=tuple)
RECORD = "diagnostic_msgs/msg/DiagnosticArray"
NUMBERS = "std_msgs/msg/Float64MultiArray"
TRANSITIONS = np.dtype(
    [
        ("received", "i8"),
        ("number", "i8"),
        ("episode", "i4"),
        ("state", "i4"),
        ("action", "i4"),
        ("reward", "f8"),
        ("next_state", "i4"),
        ("terminated", "?"),
        ("truncated", "?"),
    ]
)


def is_topic(topic: Topic, name: str, type_name: str = RECORD) -> bool:
    """Whether this is our topic `name`, in any namespace."""
    return topic.type == type_name and f"/{topic.name}".endswith(f"/{name}")


def messages(batch: Batch, findings: Findings) -> Iterator[tuple[int, Any]]:
    """The time and the decoded form of each message that can be decoded."""
    from rosbags.serde import SerdeError

    for time, data in zip(batch.times.tolist(), batch.payloads(), strict=True):
        try:
            yield time, _types().deserialize_cdr(data, batch.topic.type)
        except SerdeError:
            findings.note(f"{batch.topic.name} has damaged messages, which are left out")


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def records(kind: type[R], batch: Batch, findings: Findings) -> Iterator[tuple[int, R]]:
    for time, message in messages(batch, findings):
        fields = {pair.key: pair.value for status in message.status[:1] for pair in status.values}
        try:
            yield time, from_fields(kind, stamp_of(message), fields)
        except InputError:
            findings.note(f"{batch.topic.name} has malformed records, which are left out")


def transitions(batch: Batch, findings: Findings) -> np.ndarray:
    rows = [(time, *step[1:]) for time, step in records(Transition, batch, findings)]
    in_range = [row for row in rows if 0 <= min(row[1:5]) <= max(*row[1:5], abs(row[6])) < 2**31]
    if len(in_range) < len(rows):
        findings.note(f"{batch.topic.name} has malformed records, which are left out")
    return np.array(in_range, TRANSITIONS)


def counted(steps: np.ndarray) -> np.ndarray:
    """The transitions that count. After a resume some numbers come again, and the later ones do."""
    numbers = np.append(steps["number"], np.iinfo(np.int64).max)
    least_to_come = np.minimum.accumulate(numbers[::-1])[::-1][1:]
    return steps[steps["number"] < least_to_come]


@functools.cache
def _types() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)
