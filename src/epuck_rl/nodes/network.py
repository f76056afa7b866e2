"""Joining the ROS graph, without reaching or disturbing anyone else's robot."""

import os
import socket
import sys
import zlib

import rclpy
from rclpy.signals import SignalHandlerOptions

from epuck_rl.errors import InputError

# Each of these can name other machines, whatever the range of discovery is.
WAYS_OUT = (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI"),
    *("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"),
)


def stay_on_this_machine() -> None:
    """Holds for every ROS context that this process or a child of it starts from now on."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later ones warn about this variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in WAYS_OUT:
        os.environ.pop(name, None)


def start_ros(network: bool) -> None:
    if not network:
        stay_on_this_machine()
    if not rclpy.ok():
        # Signals are ours to handle: the robot must be stopped before ROS shuts down.
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)


def claim(role: str, namespace: str) -> socket.socket:
    """Be this machine's only `role` in a namespace, for as long as the result is open.

    Discovery takes a moment, in which two runs that start together would not see each other.
    """
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0epuck_rl/{domain}/{role}/{zlib.crc32(namespace.encode())}")
    except OSError:
        lock.close()
        raise InputError(taken(namespace, f"a {role}")) from None
    return lock


def taken(namespace: str, by: str) -> str:
    return f"the namespace {namespace} already has {by}; choose another with --namespace"
