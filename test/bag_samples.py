"""Bags for tests, written by other libraries than ours."""

import math

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from epuck_rl.records import to_fields

TYPES = get_typestore(Stores.ROS2_JAZZY)
ODOMETRY = "nav_msgs/msg/Odometry"
RECORD = "diagnostic_msgs/msg/DiagnosticArray"
WALL_CLOCK = 1_700_000_000 * 10**9


def make(name, *fields):
    return TYPES.types[name.replace("/", "/msg/")](*fields)


def header(stamp, frame=""):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame)


def odometry(stamp, x, y, yaw=0.0, frames=("odom", "base_link"), little_endian=True):
    turn = make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0.0), turn)
    still = make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = make("geometry_msgs/Twist", still, still)
    message = make(
        "nav_msgs/Odometry",
        header(stamp, frames[0]),
        frames[1],
        make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )
    return bytes(TYPES.serialize_cdr(message, ODOMETRY, little_endian=little_endian))


def record(item):
    pairs = [make("diagnostic_msgs/KeyValue", *pair) for pair in to_fields(item).items()]
    status = make("diagnostic_msgs/DiagnosticStatus", 0, type(item).__name__, "", "", pairs)
    message = make("diagnostic_msgs/DiagnosticArray", header(item.stamp), [status])
    return bytes(TYPES.serialize_cdr(message, RECORD))


def circle(count=400, topic="/odom"):
    """Once round a circle of radius 1 at 20 Hz, in a simulation that runs at half speed."""
    for n in range(count + 1):
        angle = math.tau * n / count
        data = odometry((n + 1) * 50_000_000, math.cos(angle), math.sin(angle), angle + math.pi / 2)
        yield topic, ODOMETRY, WALL_CLOCK + n * 100_000_000, data


def write_bag(path, messages, storage="mcap", compression="none"):
    """`messages` are a topic, a type, a time and CDR bytes."""
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, time, data in messages:
            if topic not in connections:
                unknown = {} if kind in TYPES.types else {"msgdef": "int8 a", "rihs01": "RIHS01_0"}
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES, **unknown)
            writer.write(connections[topic], time, data)
    return path
