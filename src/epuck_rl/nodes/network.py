"""Joining the ROS graph, without reaching or disturbing anyone else's robot."""

import os
import re
import socket
import sys
import zlib
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from epuck_rl.errors import InputError

FIRST_PORT, PORTS_PER_DOMAIN, LAST_DOMAIN = 7400, 250, 232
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


def domain_is_in_use() -> bool:
    """Whether any process on this machine has one of the UDP ports that DDS gives our domain."""
    tables = [path.read_text() for path in Path("/proc/net").glob("udp*")]
    ports = (int(port, 16) for port in re.findall(r"(?m)^ *\d+: \w+:(\w+)", "".join(tables)))
    return any((port - FIRST_PORT) // PORTS_PER_DOMAIN == _domain() for port in ports)


def _domain() -> int:
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not domain.isdecimal() or int(domain) > LAST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID: expected 0 to {LAST_DOMAIN}, not {domain!r}")
    return int(domain)


def claim(role: str, namespace: str) -> socket.socket:
    """Be this machine's only `role` in a namespace, for as long as the result is open.

    Discovery takes a moment, in which two runs that start together would not see each other.
    """
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0epuck_rl/{_domain()}/{role}/{zlib.crc32(namespace.encode())}")
    except OSError:
        lock.close()
        raise InputError(taken(namespace, f"a {role}")) from None
    return lock


def taken(namespace: str, by: str) -> str:
    return f"the namespace {namespace} already has {by}; choose another with --namespace"
