"""The `state_estimator` node: odometry, ranges and light in; pose and MDP state out."""

import array
import math

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Int32

from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import FRESHEST, LATEST, RELIABLE, as_time, read_pose, write_pose
from epuck_rl.nodes.robot_topics import SensorReader
from epuck_rl.nodes.turns import take_requests
from epuck_rl.records import Outcome, Request
from epuck_rl.robot.estimator import Estimator
from epuck_rl.runs.robots import RobotExperiment

PLANE = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw in the covariance of a pose message
SHOW_NANOSECONDS = 1_000_000_000
SILENT_NANOSECONDS = 250_000_000


class StateEstimatorNode(RunNode[RobotExperiment]):
    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        experiment, outside = self.experiment, self.settings.pose_topic
        start = experiment.starts()[self.robot_name]
        self.estimator = Estimator(experiment.scene, start, use_map=not outside)
        self.lock_step = experiment.lock_step
        self.takes_turns = self.waiting = self.lock_step and experiment.takes_turns
        qos = LATEST if self.lock_step else FRESHEST
        self.sensors = SensorReader(
            self, experiment.robot, experiment.needs_light, qos, self._heard
        )
        self.stamps = dict.fromkeys(self.sensors.topics, -math.inf)
        self.unheard = set(self.sensors.topics)
        self.stamp = self.shown_at = 0
        self.shown = -1
        self.tick = 0 if self.lock_step else None
        trial = Estimator(experiment.scene, start)  # compiles
        for _ in range(2):
            trial.update(start, self.sensors.ranges, self.sensors.light)
        assert trial.entropy >= 0

        self.pose = PoseWithCovarianceStamped()
        self.pose.header.frame_id = "map"
        self.outlook = JointState(name=["room_ahead", "doubt"])
        self.pose_publisher = self.create_publisher(PoseWithCovarianceStamped, "mdp/pose", LATEST)
        self.outlook_publisher = self.create_publisher(JointState, "mdp/outlook", LATEST)
        self.state_publisher = self.create_publisher(Int32, "mdp/state", LATEST)
        self.entropy_publisher = self.create_publisher(Float64, "mdp/entropy", LATEST)
        self.send_observation = self.record_sender("mdp/observation")
        self.listen_for_records(Outcome, "mdp/outcome", self._outcome)
        take_requests(self, {"state_estimator": self.estimator}, self._request)
        if outside:
            self.listen(PoseWithCovarianceStamped, outside, self._outside_pose, RELIABLE)

    def _heard(self, topic: str, stamp: int) -> None:
        if self.lock_step:
            self.stamp = stamp
            self.unheard.discard(topic)
            self._update_if_complete()
            return
        self.stamps[topic] = stamp
        if topic == self.experiment.robot.odom_topic:
            self.stamp = stamp
            # Without a pose the pilot stops, which is right when a sensor has gone silent.
            if stamp - min(self.stamps.values()) < SILENT_NANOSECONDS:
                self._update()

    def _update_if_complete(self) -> None:
        if not self.unheard and not self.waiting:
            self.unheard.update(self.sensors.topics)
            self.tick = self.stamp
            self._update()

    def _update(self) -> None:
        estimator, sensors = self.estimator, self.sensors
        estimator.update(sensors.odometry, sensors.ranges, sensors.light)
        self.pose.header.stamp = self.outlook.header.stamp = as_time(self.stamp)
        write_pose(self.pose.pose.pose, *estimator.pose)
        self.pose.pose.covariance.reshape(6, 6)[PLANE] = estimator.localiser.covariance[:3, :3]
        self.outlook.position = array.array("d", (estimator.room_ahead, estimator.doubt))
        self.pose_publisher.publish(self.pose)
        self.outlook_publisher.publish(self.outlook)
        state = estimator.reader.state
        if state != self.shown or self.stamp >= self.shown_at + SHOW_NANOSECONDS:
            self.shown, self.shown_at = state, self.stamp
            self.state_publisher.publish(Int32(data=state))
            self.entropy_publisher.publish(Float64(data=estimator.entropy))

    def _outcome(self, outcome: Outcome) -> None:
        self.waiting = self.takes_turns
        self.send_observation(self.estimator.observe(outcome))

    def _request(self, request: Request) -> None:
        if request.kind == "teleport":
            self.estimator.place_at(request.pose)
        if self.waiting:
            self.waiting = False
            self._update_if_complete()

    def _outside_pose(self, message: PoseWithCovarianceStamped) -> None:
        pose, covariance = read_pose(message.pose.pose), message.pose.covariance.reshape(6, 6)
        if np.isfinite(pose).all() and np.isfinite(covariance[PLANE]).all():
            self.estimator.place_at(pose, covariance[PLANE])
