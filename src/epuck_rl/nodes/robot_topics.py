"""A robot's own topics, from both sides: what its driver publishes, and how we read that."""

import array
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Illuminance, LaserScan, Range

from epuck_rl.nodes import packed
from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.guard_link import GuardLink
from epuck_rl.nodes.messages import as_time, in_the_plane, nanoseconds, with_quaternion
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
        kind = command_type(robot)
        self.pack = packed.packer(kind(), packed.command_numbers(kind))
        self.publisher = node.create_publisher(kind, topic, qos)
        self.run, self.stamp = node.run, 0
        self.guard = None
        if node.settings.backend == "robot":
            self.guard = GuardLink(node, robot, kind, lambda: self._publish(*STOP))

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
        self.publisher.publish(self.pack(self.stamp, speed, turn))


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
        node.listen_for_numbers(Odometry, packed.POSE, robot.odom_topic, self._odometry, qos)
        for ray, (group, topic) in enumerate((g, t) for g in robot.rangers for t in g.topics):
            if isinstance(group, Lidar):
                self.rays[topic] = slice(ray, len(self.ranges))
                node.listen(LaserScan, topic, partial(self._scan, group), qos)
            else:
                self.rays[topic] = slice(ray, ray + 1)
                metres = (
                    partial(group.metres, group.topics.index(topic)) if group.corrections else float
                )
                take = partial(self._range, topic, ray, metres)
                node.listen_for_numbers(Range, packed.RANGE, topic, take, qos)
        for topic, eye in self.eyes.items():
            take = partial(self._light, topic, eye)
            node.listen_for_numbers(Illuminance, packed.ILLUMINANCE, topic, take, qos)

    def _odometry(self, stamp: int, *pose: float) -> None:
        self.odometry = in_the_plane(*pose)
        self.heard(self.robot.odom_topic, stamp)

    def _range(
        self, topic: str, ray: int, metres: Callable[[float], float], stamp: int, reading: float
    ) -> None:
        self.ranges[ray] = metres(reading)
        self.heard(topic, stamp)

    def _scan(self, lidar: Lidar, scan: LaserScan) -> None:
        self.ranges[self.rays[lidar.topic]] = lidar.arrange(
            scan.angle_min, scan.angle_increment, scan.ranges, scan.range_min, scan.range_max
        )
        self.heard(lidar.topic, nanoseconds(scan.header.stamp))

    def _light(self, topic: str, eye: int, stamp: int, reading: float) -> None:
        assert self.robot.light
        self.light[eye] = self.robot.light.brightness(eye, reading)
        self.heard(topic, stamp)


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

        def framed(message: Any, frame: str) -> Any:
            message.header.frame_id = node.frame(frame, name)
            return message

        odometry = framed(Odometry(child_frame_id=node.frame(robot.base_frame, name)), "odom")
        self.pack_odometry = packed.packer(odometry, packed.ODOMETRY)
        self.ranges = [
            (self.publishers[topic], packed.packer(framed(_message(group), topic), packed.RANGE))
            for group in robot.rangers
            if group is not robot.lidar
            for topic in group.topics
        ]
        self.scan = robot.lidar and framed(_message(robot.lidar), robot.lidar.topic)
        self.eyes = [
            (self.publishers[t], packed.packer(framed(Illuminance(), t), packed.ILLUMINANCE))
            for t in (robot.light.topics if robot.light else ())
        ]
        reach = [g.max_range if g.nothing is None else math.inf for g in robot.rangers]
        counts = [len(group.geometry()) for group in robot.rangers]
        self.out_of_view = np.repeat(reach, counts).astype(np.float32)

    def light_is_wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher, _ in self.eyes)

    def publish(
        self,
        stamp: int,
        odometry: np.ndarray,
        velocity: np.ndarray,
        ranges: np.ndarray,
        light: np.ndarray | None,
    ) -> None:
        motion = (*with_quaternion(*odometry.tolist()), *velocity.tolist())
        self.publishers[self.robot.odom_topic].publish(self.pack_odometry(stamp, *motion))
        ranges = np.where(ranges < self.out_of_view, ranges, np.float32("inf"))
        single = ranges[: len(self.ranges)].tolist()
        for (publisher, pack), distance in zip(self.ranges, single, strict=True):
            publisher.publish(pack(stamp, distance))
        if self.robot.lidar and self.scan:
            self.scan.header.stamp = as_time(stamp)
            self.scan.ranges = array.array("f", ranges[len(self.ranges) :].tobytes())
            self.publishers[self.robot.lidar.topic].publish(self.scan)
        if light is not None and self.robot.light:
            dark, bright = self.robot.light.dark, self.robot.light.bright
            for (publisher, pack), level in zip(self.eyes, light.tolist(), strict=True):
                publisher.publish(pack(stamp, dark + level * (bright - dark)))


def within(namespace: str, topic: str) -> str:
    return f"{namespace}/{topic}" if namespace and not topic.startswith("/") else topic


def _message(group: Rangers) -> Range | LaserScan:
    if isinstance(group, Lidar):
        step = math.tau / group.beams
        message = LaserScan(angle_max=math.tau - step, angle_increment=step)
        message.range_min, message.range_max = group.min_range, group.max_range
    else:
        message = Range(radiation_type=Range.INFRARED, field_of_view=group.field_of_view)
        message.min_range, message.max_range = group.min_range, group.max_range
    return message
