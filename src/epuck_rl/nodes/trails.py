"""Following one robot for the viewer: where it has lately been, and its transforms."""

import math
from collections import deque
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry

from epuck_rl.nodes.base import Run
from epuck_rl.nodes.markers import transform_of
from epuck_rl.nodes.messages import nanoseconds, read_pose
from epuck_rl.nodes.robot_topics import within
from epuck_rl.nodes.taps import Taps
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.world.poses import Pose, between, compose

DEPTH = 300
MOST_DECODED = 40
JUMP_RADII = 4


class Trail:
    def __init__(self, run: Run[RobotExperiment], taps: Taps, name: str, length: int) -> None:
        self.robot, self.taps = run.experiment.robot, taps
        self.start = run.experiment.starts()[name]
        self.poses = deque([(*self.start, 0)], length)
        """x, y, heading, and the number of jumps so far."""
        self.stamp = 0
        self._estimates = within(name, "state_estimator") in run.experiment.nodes()
        topics = {Odometry: self.robot.odom_topic, PoseWithCovarianceStamped: "mdp/pose"}
        self._topics = {
            kind: topic if topic.startswith("/") else run.name(within(name, topic))
            for kind, topic in topics.items()
        }
        self._odometry: Any = None
        self._odom_frame: Pose | None = None
        """Where the odometry's origin lies on the map."""

    @property
    def anchored(self) -> bool:
        """Without an estimator, the first odometry must be seen, since it marks the start."""
        return self._estimates or self._odom_frame is not None

    def update(self, with_odometry: bool) -> None:
        estimates = self._take(PoseWithCovarianceStamped) if self._estimates else {}
        odometry = self._take(Odometry) if with_odometry or not self._estimates else {}
        poses = {stamp: read_pose(message.pose.pose) for stamp, message in estimates.items()}
        known = {self.stamp: self.poses[-1][:3], **poses} if self._estimates else {}
        for stamp, self._odometry in odometry.items():
            moved = read_pose(self._odometry.pose.pose)
            if stamp in known or not self.anchored:
                self._odom_frame = compose(known.get(stamp, self.start), between(moved, (0, 0, 0)))
            if self._odom_frame and not self._estimates:
                poses[stamp] = compose(self._odom_frame, moved)
        for stamp, pose in poses.items():
            if math.isfinite(sum(pose)):
                self._add(stamp, pose)

    def transforms(self) -> list[TransformStamped]:
        """From map to odom, and from odom to the body, under the odometry's own frame names."""
        if not self._odom_frame:
            return []
        header, body = self._odometry.header, self._odometry.child_frame_id
        stamp, odom = nanoseconds(header.stamp), header.frame_id
        return [
            transform_of(stamp, "map", odom, self._odom_frame),
            transform_of(stamp, odom, body, read_pose(self._odometry.pose.pose)),
        ]

    def _add(self, stamp: int, pose: Pose) -> None:
        *last, jumps = self.poses[-1]
        reach = 1.5 * self.robot.max_speed * (stamp - self.stamp) / 1e9
        jumps += math.dist(pose[:2], last[:2]) > min(reach, JUMP_RADII * self.robot.radius) + 0.02
        self.stamp = stamp
        if len(self.poses) > 1 and math.dist(pose[:2], self.poses[-2][:2]) < self.robot.radius / 3:
            self.poses.pop()
        self.poses.append((*(round(number, 4) for number in pose), jumps))  # type: ignore[arg-type]

    def _take(self, kind: type) -> dict[int, Any]:
        messages = self.taps.sample(kind, self._topics[kind], DEPTH, MOST_DECODED)
        return {nanoseconds(message.header.stamp): message for message in messages}
