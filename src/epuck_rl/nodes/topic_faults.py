"""What the ROS graph shows to be wrong with one of a robot's topics."""

import os
from typing import Any

from rclpy.node import Node

# These may use a robot's topics without being the robot; so may hidden nodes, such as `ros2 topic`.
OURS = {"guard", "pilot", "braitenberg", "exercise", "recorder", "viewer", "rosbag2_recorder"}


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def robot_ends(node: Node, topic: str, commands: bool = False) -> list[Any]:
    """The publishers of a sensor's topic, or the subscribers to the commands, other than ours."""
    ask = node.get_subscriptions_info_by_topic if commands else node.get_publishers_info_by_topic
    ends = ask(node.resolve_topic_name(topic))
    # A node whose name is not yet known looks hidden too, so every publisher of a sensor counts.
    hidden = ("_",) if commands else ()
    return [e for e in ends if e.node_name not in OURS and not e.node_name.startswith(hidden)]


def sensor_fault(node: Node, topic: str, kind: type) -> str:
    name, types = node.resolve_topic_name(topic), [e.topic_type for e in robot_ends(node, topic)]
    if not types:
        domain = os.environ.get("ROS_DOMAIN_ID") or 0
        return f"nothing publishes {name} in ROS domain {domain}"
    if type_name(kind) not in types:
        return f"{name} is {types[0]}, not {type_name(kind)}"
    if len(types) > 1:
        return f"{len(types)} robots publish {name}; give each its own ROS_DOMAIN_ID"
    return ""


def command_fault(node: Node, topic: str, kind: type) -> str:
    name = node.resolve_topic_name(topic)
    types = [end.topic_type for end in robot_ends(node, topic, commands=True)]
    if not types:
        return f"no robot listens on {name}"
    if type_name(kind) not in types:
        return f"the robot takes {types[0]} on {name}, but cmd_vel_type is {kind.__name__}"
    return ""
