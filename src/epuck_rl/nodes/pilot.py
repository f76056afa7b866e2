"""The `pilot` node: requests and poses in; commands and outcomes out."""

import math
import time

from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import JointState

from epuck_rl.nodes import packed
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import LATEST, RELIABLE, in_the_plane
from epuck_rl.nodes.robot_topics import Commander
from epuck_rl.nodes.turns import take_requests
from epuck_rl.records import Outcome, Request
from epuck_rl.robot.driver import STOP
from epuck_rl.robot.foresight import RemotePilot
from epuck_rl.robot.pilot import Pilot
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.world.poses import Pose

SILENT_SECONDS = 0.2


class PilotNode(RunNode[RobotExperiment]):
    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        experiment, robot = self.experiment, self.experiment.robot
        kind = RemotePilot if self.settings.backend == "robot" else Pilot
        self.pilot = kind(experiment.scene, self.settings.seed, experiment.pace(self.robot_name))
        self.pilot.compile()
        self.lock_step = experiment.lock_step
        self.takes_turns = self.waiting = self.lock_step and experiment.takes_turns
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.room_ahead = self.doubt = 0.0
        self.pose_stamp = self.outlook_stamp = self.stamp = self.number = 0
        self.heard_at = -math.inf
        self.tick = 0 if self.lock_step else None
        qos = LATEST if self.lock_step else RELIABLE
        self.commander = Commander(self, robot, robot.cmd_vel_topic, qos)
        self.send_outcome = self.record_sender("mdp/outcome")
        self.listen_for_numbers(
            PoseWithCovarianceStamped, packed.POSE, "mdp/pose", self._pose, LATEST
        )
        self.listen_for_numbers(JointState, packed.OUTLOOK, "mdp/outlook", self._outlook, LATEST)
        take_requests(self, {"pilot": self.pilot}, self._request)
        if not self.lock_step:
            self.every(SILENT_SECONDS / 4, self._stop_if_blind)

    def ready(self) -> bool:
        return self.commander.ready()

    def close(self) -> None:
        self.commander.close()

    def _pose(self, stamp: int, *pose: float) -> None:
        self.pose_stamp, self.pose = stamp, in_the_plane(*pose)
        self._step_if_complete()

    def _outlook(self, stamp: int, room_ahead: float, doubt: float) -> None:
        self.outlook_stamp, self.room_ahead, self.doubt = stamp, room_ahead, doubt
        self._step_if_complete()

    def _request(self, request: Request) -> None:
        self.pilot.begin(request)
        self.number, self.waiting = request.number, False
        self._step_if_complete()

    def _step_if_complete(self) -> None:
        if self.waiting or not self.pose_stamp == self.outlook_stamp != self.stamp:
            return
        seconds = period = self.experiment.robot.period
        if self.lock_step:
            self.tick = self.pose_stamp
        else:  # a gap in the readings is no time spent on the request
            seconds = min(max((self.pose_stamp - self.stamp) / 1e9, 0), 4 * period)
        self.stamp, self.heard_at = self.pose_stamp, time.monotonic()
        command, status = self.pilot.step(self.pose, self.room_ahead, seconds, self.doubt)
        # Where turns are taken, the next request answers this tick, and the robot stands.
        self.waiting = bool(status) and self.takes_turns
        if not self.waiting:
            self.commander.send(self.stamp, *command)
        if status:
            self.send_outcome(Outcome(self.stamp, self.number, status))

    def _stop_if_blind(self) -> None:
        if time.monotonic() - self.heard_at > SILENT_SECONDS:
            self.commander.send(self.stamp, *STOP)
