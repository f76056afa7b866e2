"""The messages of every tick, written and read as bytes.

Building a message object takes rclpy several times as long as sending it. Where the numbers lie in
the bytes is found out from rclpy's own serializer, so nothing here knows a message's layout.
"""

import copy
import functools
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message, serialize_message

MARKER = -1.2345678e-30
STAMP, STAMP_AT = struct.Struct("<iI"), 4  # a header comes first, after CDR's own four bytes


class Numbers(NamedTuple):
    """Fields that follow one another: the first one's name, and a `struct` format for all."""

    first: str
    format: str


RANGE = Numbers("range", "f")
ILLUMINANCE = Numbers("illuminance", "d")
POSE = Numbers("pose.pose.position.x", "dd8xdddd")
"""x and y, then the quaternion."""
POSE_AND_COVARIANCE = Numbers(POSE.first, "dd24xdd" + "dd24xd" * 2 + "144x" + "dd24xd")
"""x, y, the quaternion's z and w, then the covariance of x, y and yaw."""
ODOMETRY = Numbers(POSE.first, "dd24xdd288xd32xd")
"""x, y, the quaternion's z and w, the speed and the rate of turn."""
OUTLOOK = Numbers("position", "dd")


def command_numbers(kind: type) -> Numbers:
    """The speed and the rate of turn, in a Twist or a TwistStamped."""
    return Numbers("twist.linear.x" if hasattr(kind, "header") else "linear.x", "d32xd")


def packer(message: Any, numbers: Numbers) -> Callable[..., bytes]:
    """`pack(stamp, *values)`, which gives the bytes of `message` with those put in.

    Not for a message with an empty sequence, to which rclpy's serializer adds stray bytes.
    """
    data, offset = bytearray(serialize_message(message)), _offset(message, numbers)
    put, stamped = struct.Struct(f"<{numbers.format}").pack_into, hasattr(message, "header")

    def pack(stamp: int, *values: float) -> bytes:
        if stamped:
            STAMP.pack_into(data, STAMP_AT, *divmod(stamp, 1_000_000_000))
        put(data, offset, *values)
        return bytes(data)

    return pack


def unpacker(kind: type, numbers: Numbers, callback: Callable[..., None]) -> Callable[..., None]:
    """For a raw subscription: calls `callback(stamp, *values)`, with 0 for no stamp."""
    take, stamped = struct.Struct(f"<{numbers.format}").unpack_from, hasattr(kind, "header")
    offsets: dict[int, int] = {}  # only the frames' names vary in length, and they come first

    def unpack(data: bytes) -> None:
        if data[1] != 1:  # a big-endian sender
            data = serialize_message(deserialize_message(data, kind))
        if len(data) not in offsets:
            offsets[len(data)] = _offset(deserialize_message(data, kind), numbers)
        seconds, nanoseconds = STAMP.unpack_from(data, STAMP_AT) if stamped else (0, 0)
        callback(seconds * 1_000_000_000 + nanoseconds, *take(data, offsets[len(data)]))

    return unpack


def _offset(message: Any, numbers: Numbers) -> int:
    marked = copy.deepcopy(message)
    *path, name = numbers.first.split(".")
    part = functools.reduce(getattr, path, marked)
    setattr(part, name, MARKER if isinstance(getattr(part, name), float) else [MARKER])
    return serialize_message(marked).index(struct.pack(f"<{numbers.format[0]}", MARKER))
