"""The guard: passes commands on to a robot, and stops it when the pilot or a sensor falls silent.

No stop crosses a dead link, so this file needs nothing but rclpy and the standard messages. Copy
it to the robot's own computer and run it there too; its defaults suit an e-puck2:

    python3 guard.py [--ros-args -r __ns:=/robot1 -p NAME:=VALUE ...]
"""

from __future__ import annotations

import math
import os
import signal
import sys
import threading
import time
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import String

try:
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # before Jazzy there is only the slower one
    Executor = SingleThreadedExecutor

COMMANDS, STATUS, OK = "guard/cmd_vel", "guard/status", "ok"
DEFAULTS = {
    "odom_topic": "odom",
    "cmd_vel_topic": "cmd_vel",
    "cmd_vel_type": "Twist",
    "range_topics": "ps0,ps1,ps2,ps3,ps4,ps5,ps6,ps7,tof",
    "scan_topics": "",
    "end_with_input": False,
}
SILENT_SECONDS = 0.3
STUCK_SECONDS = 0.8  # long enough for a command to reach the wheels and come back as odometry
CHECK_SECONDS, REPEAT_SECONDS = 0.01, 0.05
INSIST_SECONDS = 0.5  # a stop may be lost too, so it is repeated at least this long
LAST_SECONDS = 2.0
FRESHEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def is_motion(speed: float, turn: float) -> bool:
    return abs(speed) > 0.01 or abs(turn) > 0.2


class Guard(Node):
    """Every time here is on the steady clock, which neither a simulator nor NTP can move."""

    def __init__(self) -> None:
        super().__init__("guard")
        given = {
            name: self.declare_parameter(name, value).value for name, value in DEFAULTS.items()
        }
        self.odom_topic, self.end_with_input = given["odom_topic"], given["end_with_input"]
        self.command = TwistStamped() if given["cmd_vel_type"] == "TwistStamped" else Twist()
        self.wheels = self.create_publisher(type(self.command), given["cmd_vel_topic"], 1)
        self.status = self.create_publisher(String, STATUS, 1)
        sensors = {self.odom_topic: Odometry}
        for kind, topics in ((Range, given["range_topics"]), (LaserScan, given["scan_topics"])):
            sensors.update(dict.fromkeys(filter(None, topics.split(",")), kind))
        for topic, kind in sensors.items():
            self.create_subscription(kind, topic, partial(self._sensed, topic), FRESHEST)
        self.create_subscription(Twist, COMMANDS, self._commanded, FRESHEST)
        self.heard_at = dict.fromkeys([*sensors, COMMANDS], -math.inf)
        self.stamps: dict[str, Any] = {}
        self.place: tuple[float, ...] = ()
        self.last_place: tuple[float, ...] = ()
        self.moved_at = self.driven_at = self.repeated_at = -math.inf
        self.urged_since = math.inf
        self.driving = self.may_be_moving = self.ending = False
        self.robots = 0

    def fault(self) -> str:
        """Why the robot must stand still, if it must."""
        now = time.monotonic()
        if self.robots > 1:
            return f"{self.robots} robots publish {self.odom_topic}"
        silent = [topic for topic, at in self.heard_at.items() if now - at > SILENT_SECONDS]
        if silent or self.ending:
            self.urged_since = math.inf  # if it stands now, that is because we hold it
            return "ending" if self.ending else f"nothing new on {', '.join(silent)}"
        if now - max(self.urged_since, self.moved_at) > STUCK_SECONDS:
            return f"{self.odom_topic} shows no motion"
        return ""

    def check(self) -> None:
        """Send zero until the robot is seen to stand, then leave it to others, such as teleop."""
        now, fault = time.monotonic(), self.fault()
        due = now > self.repeated_at + REPEAT_SECONDS
        if fault and self.may_be_moving and (due or self.driving):
            self._send(0.0, 0.0)
            self.driving = False
            standing = self.heard_at[self.odom_topic] - max(self.moved_at, self.driven_at)
            self.may_be_moving = standing < INSIST_SECONDS
        if due:
            self.repeated_at, self.robots = now, self.count_publishers(self.odom_topic)
            self.status.publish(String(data=fault or OK))

    def _commanded(self, twist: Twist) -> None:
        speed, turn, now = twist.linear.x, twist.angular.z, time.monotonic()
        if not math.isfinite(speed + turn):
            return
        self.heard_at[COMMANDS] = now
        if is_motion(speed, turn):
            self.urged_since = min(self.urged_since, now)
        else:
            self.urged_since = math.inf
        if not self.fault():
            self.driving = self.may_be_moving = True
            self.driven_at = now
            self._send(speed, turn)

    def _sensed(self, topic: str, message: Any) -> None:
        """A message that repeats itself, or holds only NaN, is as good as none."""
        stamp = message.header.stamp
        if (stamp.sec or stamp.nanosec) and stamp == self.stamps.get(topic):
            return
        if isinstance(message, Odometry):
            at, facing = message.pose.pose.position, message.pose.pose.orientation
            place = (at.x, at.y, facing.z, facing.w)
            twist = message.twist.twist
            frozen = place == self.last_place and is_motion(twist.linear.x, twist.angular.z)
            self.last_place = place
            if frozen or not math.isfinite(sum(place)):
                return
            if not self.place or max(abs(a - b) for a, b in zip(place, self.place)) > 1e-3:  # noqa: B905
                self.place, self.moved_at = place, time.monotonic()
        elif all(
            map(math.isnan, message.ranges if hasattr(message, "ranges") else [message.range])
        ):
            return
        self.stamps[topic], self.heard_at[topic] = stamp, time.monotonic()

    def _send(self, speed: float, turn: float) -> None:
        # The stamp stays zero, which a driver takes for its own present, whatever its clock.
        twist = getattr(self.command, "twist", self.command)
        twist.linear.x, twist.angular.z = speed, turn
        self.wheels.publish(self.command)


def main() -> None:
    rclpy.init(args=sys.argv)
    guard, executor = Guard(), Executor()
    executor.add_node(guard)

    def end(*_: Any) -> None:
        guard.ending = True

    # These replace rclpy's handlers, which would shut ROS down before the robot has stopped.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, end)
    if guard.end_with_input:
        threading.Thread(target=lambda: end(os.read(0, 1)), daemon=True).start()
    deadline = math.inf
    while not guard.ending or (guard.may_be_moving and time.monotonic() < deadline):
        if guard.ending:
            deadline = min(deadline, time.monotonic() + LAST_SECONDS)
        executor.spin_once(timeout_sec=CHECK_SECONDS)
        guard.check()
    executor.shutdown()
    guard.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
