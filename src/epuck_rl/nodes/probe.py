"""Listening to a live robot, to compare its topics with its profile. It publishes nothing."""

import math
import time
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from epuck_rl.nodes.messages import nanoseconds
from epuck_rl.nodes.network import start_ros
from epuck_rl.nodes.robot_topics import command_type, sensor_topics
from epuck_rl.nodes.topic_faults import command_fault, robot_ends, sensor_fault, type_name
from epuck_rl.robot.timeline import SILENT_SECONDS
from epuck_rl.runs.settings import RunSettings
from epuck_rl.world.profiles import load_profile

DISCOVERY_SECONDS, LISTENING_SECONDS = 4.0, 2.0
EVERY_MESSAGE = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


def check_topics(settings: RunSettings) -> list[dict[str, Any]]:
    """One row for each of the profile's topics: what is there, what should be, and any fault."""
    robot = load_profile(settings.robot)
    kinds = sensor_topics(robot, light=True)
    groups = {t: group for group in robot.sensors for t in group.topics}
    start_ros(network=True)
    node = Node("doctor", namespace=settings.namespace, use_global_arguments=False)
    try:
        heard = _listen(node, kinds)
        rows = []
        for topic, kind in kinds.items():
            group = groups.get(topic)
            row = _row(node, topic, kind, robot_ends(node, topic))
            row["rate"] = _rate(heard[topic])
            row["expected_rate"] = 1 / ((group and group.period) or robot.period)
            row["expected_qos"] = "best effort" if group and group.best_effort else "reliable"
            fault = _reading_fault(heard[topic], row["rate"])
            row["fault"] = sensor_fault(node, topic, kind) or (fault and f"{row['topic']} {fault}")
            rows.append(row)
        topic, kind = robot.cmd_vel_topic, command_type(robot)
        row = _row(node, topic, kind, robot_ends(node, topic, commands=True))
        return [*rows, row | {"fault": command_fault(node, topic, kind)}]
    finally:
        node.destroy_node()


def _listen(node: Node, kinds: dict[str, type]) -> dict[str, list[Any]]:
    heard: dict[str, list[Any]] = {topic: [] for topic in kinds}
    for topic, kind in kinds.items():
        node.create_subscription(kind, topic, partial(list.append, heard[topic]), EVERY_MESSAGE)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    end = time.monotonic() + DISCOVERY_SECONDS
    while time.monotonic() < end and not any(heard.values()):
        executor.spin_once(timeout_sec=0.1)
    end = time.monotonic() + LISTENING_SECONDS * any(heard.values())
    while time.monotonic() < end:
        executor.spin_once(timeout_sec=0.1)
    executor.shutdown()
    return heard


def _row(node: Node, topic: str, kind: type, ends: list[Any]) -> dict[str, Any]:
    qos = {end.qos_profile.reliability.name.lower().replace("_", " ") for end in ends}
    return {
        "topic": node.resolve_topic_name(topic),
        "type": ", ".join(sorted({end.topic_type for end in ends})),
        "qos": ", ".join(sorted(qos)),
        "rate": None,
        "expected_type": type_name(kind),
        "expected_rate": None,
        "expected_qos": "",
    }


def _rate(messages: list[Any]) -> float:
    """In the robot's own time."""
    stamps = {nanoseconds(message.header.stamp) for message in messages}
    return (len(stamps) - 1) / (max(stamps) - min(stamps)) * 1e9 if len(stamps) > 1 else 0.0


def _reading_fault(messages: list[Any], rate: float) -> str:
    if len(messages) < 2:
        return "is silent"
    if all(all(map(math.isnan, _values(message))) for message in messages):
        return "sends only NaN"
    if not rate:
        return "has stamps that do not advance"
    return f"comes at {rate:.1f} Hz, too seldom to drive by" if rate * SILENT_SECONDS < 1 else ""


def _values(message: Any) -> Any:
    if hasattr(message, "pose"):
        return [message.pose.pose.position.x + message.pose.pose.position.y]
    if hasattr(message, "ranges"):
        return message.ranges
    return [message.range if hasattr(message, "range") else message.illuminance]
