"""A robot's own topics, from both sides: what its driver publishes, and how we read that."""

import array
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Illuminance, LaserScan, Range

from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.guard_link import GuardLink
from epuck_rl.nodes.messages import as_time, nanoseconds, read_pose, write_pose
from epuck_rl.robot.driver import STOP
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import Lidar, Profile, Rangers


def command_type(robot: Profile) -> type:
    return Twist if robot.cmd_vel_type == "Twist" else TwistStamped


def sensor_topics(robot: Profile, light: bool) -> dict[str, type]:
    """The type of each topic that a robot publishes."""
    topics = {robot.odom_topic: Odometry}
    for group in robot.rangers:
        topics |= dict.fromkeys(group.topics, LaserScan if group is robot.lidar else Range)
    if light and robot.light:
        topics |= dict.fromkeys(robot.light.topics, Illuminance)
    return topics


class Commander:
    """Publishes `cmd_vel` in the type that the robot takes; to a real robot, through the guard."""

    def __init__(self, node: RunNode[Any], robot: Profile, topic: str, qos: QoSProfile) -> None:
        self.message = command_type(robot)()
        self.twist = getattr(self.message, "twist", self.message)
        self.publisher = node.create_publisher(type(self.message), topic, qos)
        self.run, self.stamp = node.run, 0
        self.guard = None
        if node.settings.backend == "robot":
            self.guard = GuardLink(node, robot, type(self.message), lambda: self._publish(*STOP))

    def ready(self) -> bool:
        """Whether commands will be carried out."""
        return not self.guard or self.guard.ready

    def send(self, stamp: int, speed: float, turn: float) -> None:
        if self.guard:
            self.guard.send(float(speed), float(turn))
        else:
            self.stamp = stamp
            self._publish(speed, turn)

    def close(self) -> None:
        """Leave the robot standing."""
        if self.guard:
            self.guard.close()
        elif self.run.started:  # a run that was refused must send nothing to a stranger's robot
            self._publish(*STOP)

    def _publish(self, speed: float, turn: float) -> None:
        if self.twist is not self.message:
            self.message.header.stamp = as_time(self.stamp)
        self.twist.linear.x, self.twist.angular.z = float(speed), float(turn)
        self.publisher.publish(self.message)


class SensorReader:
    """Keeps a robot's latest readings, in the order of the profile's `rays` and `eyes`."""

    def __init__(
        self,
        node: RunNode[Any],
        robot: Profile,
        light: bool,
        qos: QoSProfile,
        heard: Callable[[str, int], None],
    ) -> None:
        """`heard(topic, stamp)` is called after each message."""
        self.robot, self.heard = robot, heard
        self.odometry: Pose = (0.0, 0.0, 0.0)
        self.ranges = np.full(len(robot.rays), np.nan, np.float32)
        self.light = np.zeros(len(robot.eyes), np.float32)
        self.topics = sensor_topics(robot, light)
        self.rays: dict[str, slice] = {}
        """Which rays each range sensor's topic fills."""
        self.eyes = (
            {t: n for n, t in enumerate(robot.light.topics)} if light and robot.light else {}
        )
        node.listen(Odometry, robot.odom_topic, self._odometry, qos)
        for ray, (group, topic) in enumerate((g, t) for g in robot.rangers for t in g.topics):
            if isinstance(group, Lidar):
                self.rays[topic] = slice(ray, len(self.ranges))
                node.listen(LaserScan, topic, partial(self._scan, group), qos)
            else:
                self.rays[topic] = slice(ray, ray + 1)
                metres = (
                    partial(group.metres, group.topics.index(topic)) if group.corrections else float
                )
                node.listen(Range, topic, partial(self._range, topic, ray, metres), qos)
        for topic, eye in self.eyes.items():
            node.listen(Illuminance, topic, partial(self._light, topic, eye), qos)

    def _odometry(self, message: Odometry) -> None:
        self.odometry = read_pose(message.pose.pose)
        self.heard(self.robot.odom_topic, nanoseconds(message.header.stamp))

    def _range(
        self, topic: str, ray: int, metres: Callable[[float], float], message: Range
    ) -> None:
        self.ranges[ray] = metres(message.range)
        self.heard(topic, nanoseconds(message.header.stamp))

    def _scan(self, lidar: Lidar, scan: LaserScan) -> None:
        self.ranges[self.rays[lidar.topic]] = lidar.arrange(
            scan.angle_min, scan.angle_increment, scan.ranges, scan.range_min, scan.range_max
        )
        self.heard(lidar.topic, nanoseconds(scan.header.stamp))

    def _light(self, topic: str, eye: int, message: Illuminance) -> None:
        assert self.robot.light
        self.light[eye] = self.robot.light.brightness(eye, message.illuminance)
        self.heard(topic, nanoseconds(message.header.stamp))


class SensorWriter:
    """Publishes a simulated robot's readings as its driver would."""

    def __init__(
        self,
        node: RunNode[Any],
        robot: Profile,
        name: str,
        qos: QoSProfile,
        publishers: dict[str, Any] | None = None,
    ) -> None:
        """`name` is the robot's namespace within the node's. `publishers` replace its own."""
        self.robot = robot
        self.publishers = publishers or {
            topic: node.create_publisher(kind, within(name, topic), qos)
            for topic, kind in sensor_topics(robot, light=True).items()
        }
        self.odometry = Odometry(child_frame_id=node.frame(robot.base_frame, name))
        self.odometry.header.frame_id = node.frame("odom", name)
        self.ranges = [
            (self.publishers[topic], _range_message(group, node.frame(topic, name)))
            for group in robot.rangers
            for topic in group.topics
        ]
        self.scan = self.ranges.pop() if robot.lidar else None
        self.eyes = [
            (self.publishers[topic], Illuminance()) for topic in getattr(robot.light, "topics", ())
        ]
        for (_, message), topic in zip(self.eyes, getattr(robot.light, "topics", ()), strict=True):
            message.header.frame_id = node.frame(topic, name)
        reach = [g.max_range if g.nothing is None else math.inf for g in robot.rangers]
        self.out_of_view = np.repeat(reach, [len(g.geometry()) for g in robot.rangers])

    def light_is_wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher, _ in self.eyes)

    def publish(
        self,
        time: Time,
        odometry: np.ndarray,
        velocity: np.ndarray,
        ranges: np.ndarray,
        light: np.ndarray | None,
    ) -> None:
        self.odometry.header.stamp = time
        write_pose(self.odometry.pose.pose, *odometry.tolist())
        twist = self.odometry.twist.twist
        twist.linear.x, twist.angular.z = velocity.tolist()
        self.publishers[self.robot.odom_topic].publish(self.odometry)
        ranges = np.where(ranges < self.out_of_view.astype(np.float32), ranges, np.float32("inf"))
        single = ranges[: len(self.ranges)].tolist()
        for (publisher, message), distance in zip(self.ranges, single, strict=True):
            message.header.stamp, message.range = time, distance
            publisher.publish(message)
        if self.scan:
            publisher, message = self.scan
            message.header.stamp = time
            message.ranges = array.array("f", ranges[len(self.ranges) :].tobytes())
            publisher.publish(message)
        if light is not None and self.robot.light:
            dark, bright = self.robot.light.dark, self.robot.light.bright
            for (publisher, message), level in zip(self.eyes, light.tolist(), strict=True):
                message.header.stamp, message.illuminance = time, dark + level * (bright - dark)
                publisher.publish(message)


def within(namespace: str, topic: str) -> str:
    return f"{namespace}/{topic}" if namespace and not topic.startswith("/") else topic


def _range_message(group: Rangers, frame: str) -> Range | LaserScan:
    if isinstance(group, Lidar):
        step = math.tau / group.beams
        message = LaserScan(angle_max=math.tau - step, angle_increment=step)
        message.range_min, message.range_max = group.min_range, group.max_range
    else:
        message = Range(radiation_type=Range.INFRARED, field_of_view=group.field_of_view)
        message.min_range, message.max_range = group.min_range, group.max_range
    message.header.frame_id = frame
    return message
