"""The transforms from map to odom to each robot and its sensors, where tf2_msgs is installed."""

import math
from collections.abc import Mapping

from geometry_msgs.msg import TransformStamped

from epuck_rl.nodes.base import RunNode
from epuck_rl.nodes.markers import transform_of
from epuck_rl.nodes.messages import LATEST, RELIABLE
from epuck_rl.nodes.trails import Trail
from epuck_rl.runs.robots import RobotExperiment

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None


class Transforms:
    """A frame has one parent, so this leaves out what a robot's driver or AMCL publishes."""

    def __init__(self, node: RunNode[RobotExperiment]) -> None:
        simulated = "simulator" in node.run.nodes
        self._ours = (not node.settings.pose_topic, simulated)
        self._publisher = TFMessage and node.create_publisher(TFMessage, "/tf", RELIABLE)
        self._sent: dict[str, int] = {}
        if TFMessage and simulated:
            fixed = TFMessage(transforms=sensor_transforms(node))
            node.create_publisher(TFMessage, "/tf_static", LATEST).publish(fixed)

    def wanted(self) -> bool:
        return bool(self._publisher and self._publisher.get_subscription_count())

    def send(self, trails: Mapping[str, Trail]) -> None:
        """Only of robots with a new pose, since tf2 warns of a stamp that comes twice."""
        transforms = []
        for name, trail in trails.items():
            if self._sent.get(name) != trail.stamp:
                self._sent[name] = trail.stamp
                pairs = zip(trail.transforms(), self._ours, strict=False)
                transforms += [transform for transform, ours in pairs if ours]
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))


def sensor_transforms(node: RunNode[RobotExperiment]) -> list[TransformStamped]:
    robot = node.experiment.robot
    return [
        transform_of(
            0,
            node.frame(robot.base_frame, name),
            node.frame(topic, name),
            (x, y, math.radians(turn)),
        )
        for name in node.experiment.starts()
        for group in filter(None, [*robot.rangers, robot.light])
        for topic, (x, y, turn) in zip(group.topics, group.mounts, strict=True)
    ]
