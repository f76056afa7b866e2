"""Our records, poses and times as standard messages, and the qualities of service that we use."""

import math
from collections.abc import Mapping
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from epuck_rl.errors import InputError
from epuck_rl.records import R, from_fields, to_fields
from epuck_rl.world.poses import Pose

LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Whoever matches late still gets the last message, so a tick cannot be lost to discovery."""
KEPT = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For messages of which every one counts."""
RELIABLE = QoSProfile(depth=10)
"""As a publisher, this matches any subscriber that does not ask for old messages."""
FRESHEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""As a subscriber, this matches any publisher."""


def nanoseconds(time: Time) -> int:
    return time.sec * 1_000_000_000 + time.nanosec


def as_time(stamp: int) -> Time:
    return Time(sec=stamp // 1_000_000_000, nanosec=stamp % 1_000_000_000)


def read_pose(pose: Any) -> Pose:
    """A `geometry_msgs/Pose` in the plane."""
    at, q = pose.position, pose.orientation
    return in_the_plane(at.x, at.y, q.x, q.y, q.z, q.w)


def in_the_plane(x: float, y: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    return x, y, math.atan2(2 * (qw * qz + qx * qy), qw * qw + qx * qx - qy * qy - qz * qz)


def with_quaternion(x: float, y: float, heading: float) -> tuple[float, float, float, float]:
    """x, y, and the z and w of the heading's quaternion."""
    return x, y, math.sin(heading / 2), math.cos(heading / 2)


def write_pose(pose: Any, x: float, y: float, heading: float) -> None:
    at, q = pose.position, pose.orientation
    at.x, at.y, q.z, q.w = with_quaternion(x, y, heading)


def status_of(name: str, fields: Mapping[str, str]) -> DiagnosticStatus:
    return DiagnosticStatus(name=name, values=[KeyValue(key=k, value=v) for k, v in fields.items()])


def fields_of(status: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


def write_record(record: Any) -> DiagnosticArray:
    message = DiagnosticArray(status=[status_of(type(record).__name__, to_fields(record))])
    message.header.stamp = as_time(record.stamp)
    return message


def read_record(kind: type[R], message: DiagnosticArray) -> R:
    if len(message.status) != 1:
        raise InputError(f"{kind.__name__}: expected one status, not {len(message.status)}")
    return from_fields(kind, nanoseconds(message.header.stamp), fields_of(message.status[0]))
