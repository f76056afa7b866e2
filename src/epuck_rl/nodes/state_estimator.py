"""The `state_estimator` node: odometry, ranges and light in; pose and MDP state out."""

import math

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Int32

from epuck_rl.nodes import packed
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.live_sensors import LiveSensors
from epuck_rl.nodes.messages import LATEST, RELIABLE, as_time, read_pose, with_quaternion
from epuck_rl.nodes.robot_topics import SensorReader
from epuck_rl.nodes.turns import take_requests
from epuck_rl.records import Outcome, Request
from epuck_rl.robot.estimator import Estimator, compile_for
from epuck_rl.runs.robots import RobotExperiment

PLANE = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw in the covariance of a pose message
SHOW_NANOSECONDS = 1_000_000_000


class StateEstimatorNode(RunNode[RobotExperiment]):
    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        experiment, outside = self.experiment, self.settings.pose_topic
        start = experiment.starts()[self.robot_name]
        self.estimator = Estimator(experiment.scene, start, use_map=not outside)
        self.lock_step = experiment.lock_step
        self.takes_turns = self.waiting = self.lock_step and experiment.takes_turns
        self.unheard: set[str] = set()
        self.live = None
        if self.lock_step:
            robot, light = experiment.robot, experiment.needs_light
            self.sensors = SensorReader(self, robot, light, LATEST, self._heard)
            self.unheard.update(self.sensors.topics)
        else:
            self.live = LiveSensors(self, experiment.needs_light, self._moved)
        # A real robot is taken to stand at the start, unless there is no telling where that is.
        self.real = self.settings.backend == "robot"
        if self.real:
            self.estimator.localiser.expect_a_real_floor()
        anywhere = self.settings.resume or (experiment.scene.start is None and not self.robot_name)
        self.likely = [start] if self.real and anywhere and not outside else []
        self.stamp = self.shown_at = self.answered = 0
        self.shown = -1
        self.tick = 0 if self.lock_step else None
        compile_for(experiment.scene, searching=bool(self.likely))

        pose = PoseWithCovarianceStamped()
        pose.header.frame_id = "map"
        self.outlook = JointState(name=["room_ahead", "doubt"], position=[0.0, 0.0])
        self.pack_pose = packed.packer(pose, packed.POSE_AND_COVARIANCE)
        self.pose_publisher = self.create_publisher(PoseWithCovarianceStamped, "mdp/pose", LATEST)
        self.outlook_publisher = self.create_publisher(JointState, "mdp/outlook", LATEST)
        self.state_publisher = self.create_publisher(Int32, "mdp/state", LATEST)
        self.entropy_publisher = self.create_publisher(Float64, "mdp/entropy", LATEST)
        self.send_observation = self.record_sender("mdp/observation")
        self.listen_for_records(Outcome, "mdp/outcome", self._outcome)
        take_requests(self, {"state_estimator": self.estimator}, self._request)
        if outside:
            self.listen(PoseWithCovarianceStamped, outside, self._outside_pose, RELIABLE)

    def ready(self) -> bool:
        return not (self.real and self.live) or self.live.ready  # a simulator waits for us

    def _heard(self, topic: str, stamp: int) -> None:
        self.stamp = stamp
        self.unheard.discard(topic)
        self._update_if_complete()

    def _moved(self, seconds: float) -> None:
        assert self.live
        estimator, timeline = self.estimator, self.live.timeline
        if self.likely:
            estimator.search(self.likely, self.live.reader.odometry)
            self.likely = []
        self.stamp = self.live.stamp
        timeline.feed(estimator, self.live.reader.light)
        if self.real:  # a simulator counts the true ones
            estimator.feel_collisions()
        self._publish(math.nan if timeline.silent else estimator.room_ahead)

    def _update_if_complete(self) -> None:
        if not self.unheard and not self.waiting:
            self.unheard.update(self.sensors.topics)
            self.tick = self.stamp
            self.estimator.update(self.sensors.odometry, self.sensors.ranges, self.sensors.light)
            self._publish(self.estimator.room_ahead)

    def _publish(self, room_ahead: float) -> None:
        """The room ahead is NaN while a sensor is silent."""
        estimator = self.estimator
        spread = estimator.localiser.covariance[:3, :3].ravel().tolist()
        pose = with_quaternion(*estimator.pose)
        self.pose_publisher.publish(self.pack_pose(self.stamp, *pose, *spread))
        self.outlook.header.stamp = as_time(self.stamp)
        self.outlook.position[0], self.outlook.position[1] = room_ahead, estimator.doubt
        self.outlook_publisher.publish(self.outlook)
        state = estimator.reader.state
        if state != self.shown or self.stamp >= self.shown_at + SHOW_NANOSECONDS:
            self.shown, self.shown_at = state, self.stamp
            self.state_publisher.publish(Int32(data=state))
            self.entropy_publisher.publish(Float64(data=estimator.entropy))

    def _outcome(self, outcome: Outcome) -> None:
        if self.takes_turns and outcome.number <= self.answered:
            return
        self.answered, self.waiting = outcome.number, self.takes_turns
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
