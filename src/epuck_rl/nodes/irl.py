"""The node `irl`, which predicts targets and plans paths with a learned reward."""

import signal
import sys
from pathlib import Path
from typing import Any

import nav_msgs.msg
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Empty, Header, String

from epuck_rl.errors import EpuckError, InputError
from epuck_rl.inverse.following import Follower
from epuck_rl.inverse.model import load_model
from epuck_rl.nodes.messages import LATEST, RELIABLE, nanoseconds, status_of, write_pose
from epuck_rl.nodes.network import start_ros
from epuck_rl.runs.irl.settings import LiveSettings

POSITION_IN = {
    "nav_msgs/msg/Odometry": (nav_msgs.msg.Odometry, lambda m: m.pose.pose.position),
    "geometry_msgs/msg/PoseWithCovarianceStamped": (
        PoseWithCovarianceStamped,
        lambda m: m.pose.pose.position,
    ),
    "geometry_msgs/msg/PoseStamped": (PoseStamped, lambda m: m.pose.position),
    "geometry_msgs/msg/PointStamped": (PointStamped, lambda m: m.point),
}
PREDICTION_SECONDS = 0.02
EVERY_POSE = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class IrlNode(Node):
    def __init__(self, settings: LiveSettings | None = None, model: Path | None = None) -> None:
        """ROS parameters override these arguments."""
        settings = settings or LiveSettings()
        super().__init__("irl", namespace=settings.namespace)
        if not (folder := self.parameter("model", model and str(model), "What `irl fit` wrote.")):
            raise InputError("name the model with --ros-args -p model:=FOLDER")
        self.model = load_model(folder)
        values = {
            name: self.parameter(name, value, LiveSettings.model_fields[name].description or "")
            for name, value in settings.model_dump(mode="json", exclude={"namespace"}).items()
        }
        self.settings = LiveSettings.parse(values)
        predictor = self.model.predictor
        self.follower = predictor and Follower(predictor, self.settings.pause)
        self.position: tuple[float, ...] | None = None
        self.header, self.moved = Header(), False

        self.paths = self.create_publisher(nav_msgs.msg.Path, "irl/path", LATEST)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, RELIABLE)
        if follower := self.follower:
            self.target = self.create_publisher(String, "irl/target", LATEST)
            self.chances = self.create_publisher(DiagnosticArray, "irl/probabilities", LATEST)
            self.create_subscription(Empty, "irl/reset", lambda _: follower.reset(), RELIABLE)
            self.create_timer(PREDICTION_SECONDS, self.predict)
        self.topic = self.resolve_topic_name(self.settings.topic)
        self.search = self.create_timer(0.1, self.find_topic)
        if self.settings.start and self.settings.goal:
            self.publish_path(self.settings.start, self.settings.goal)
        self.get_logger().info(f"waiting for poses on {self.topic}")

    def parameter(self, name: str, default: Any, meaning: str) -> Any:
        fixed = ParameterDescriptor(description=meaning, read_only=True, dynamic_typing=True)
        return self.declare_parameter(name, default, fixed).value

    def find_topic(self) -> None:
        """The topic's type is known only once something publishes it."""
        for publisher in self.get_publishers_info_by_topic(self.topic)[:1]:
            if publisher.topic_type not in POSITION_IN:
                raise InputError(f"{self.topic} is a {publisher.topic_type}, not a stamped pose")
            kind, self.position_in = POSITION_IN[publisher.topic_type]
            self.create_subscription(kind, self.topic, self.on_pose, EVERY_POSE)
            self.search.cancel()

    def on_pose(self, message: Any) -> None:
        at, first = self.position_in(message), self.position is None
        self.position, self.header = (at.x, at.y, at.z)[: self.model.dimensions], message.header
        stamp = nanoseconds(message.header.stamp) or self.get_clock().now().nanoseconds
        if self.follower and self.follower.add(stamp / 1e9, self.position):
            self.moved = True
        if first and self.settings.goal and not self.settings.start:
            self.publish_path(self.position, self.settings.goal)

    def predict(self) -> None:
        """On a timer, so that poses at any rate never queue up behind predictions."""
        if not (self.moved and self.follower and self.follower.points):
            return
        names, chances = self.follower.predictor.names, self.follower.probabilities()
        status = status_of("targets", dict(zip(names, map(str, chances.tolist()), strict=True)))
        status.message = names[chances.argmax()]
        self.chances.publish(DiagnosticArray(header=self.header, status=[status]))
        self.target.publish(String(data=status.message))
        self.moved = False

    def on_goal(self, message: PoseStamped) -> None:
        at, start = message.pose.position, self.settings.start or self.position
        try:
            if start is None:
                raise InputError(f"no pose has come on {self.topic} to start from")
            if message.header.frame_id not in ("", self.frame):
                raise InputError(f"it is in the frame {message.header.frame_id}, not {self.frame}")
            self.publish_path(start, (at.x, at.y, at.z)[: self.model.dimensions])
        except InputError as error:
            self.get_logger().warning(f"goal_pose: {error}")

    @property
    def frame(self) -> str:
        return self.settings.frame or self.header.frame_id or "map"

    def publish_path(self, start: tuple[float, ...], goal: tuple[float, ...]) -> None:
        points = self.model.plan(start, goal)
        steps = np.gradient(points, axis=0) if len(points) > 1 else 0 * points
        path = nav_msgs.msg.Path(header=Header(stamp=self.header.stamp, frame_id=self.frame))
        for (x, y, *z), (dx, dy, *_) in zip(points.tolist(), steps, strict=True):
            pose = PoseStamped(header=path.header)
            write_pose(pose.pose, x, y, np.arctan2(dy, dx))
            pose.pose.position.z = z[0] if z else 0.0
            path.poses.append(pose)
        self.paths.publish(path)


def serve(settings: LiveSettings | None = None, model: Path | None = None) -> None:
    """Until a signal to stop. The environment says how far discovery reaches."""
    stopped: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stopped.append(number))
    start_ros(network=True)
    try:
        node = IrlNode(settings, model)
        while not stopped:
            rclpy.spin_once(node, timeout_sec=0.1)
        node.destroy_node()
    finally:
        rclpy.try_shutdown()


def main() -> None:
    try:
        serve()
    except EpuckError as error:
        sys.exit(f"irl: {error}")
