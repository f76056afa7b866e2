"""The `environment` node: in the learner's place, it asks for what a program tells it to."""

import atexit
import queue
import tempfile
import threading
from pathlib import Path
from typing import Any, TypeVar

from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import Float64, Int32

from epuck_rl import randomness
from epuck_rl.envs.copies import RobotCopies
from epuck_rl.errors import RunError
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.graph import Graph
from epuck_rl.nodes.host import CHECK_SECONDS, Host
from epuck_rl.nodes.messages import KEPT, LATEST, RELIABLE, read_pose
from epuck_rl.records import Observation, Request, Transition
from epuck_rl.robot.referee import Exchange, Referee
from epuck_rl.runs.folder import RunFolder, new_folder
from epuck_rl.runs.learning import LearningExperiment
from epuck_rl.simulators.body import answer_all
from epuck_rl.world.poses import Pose

T = TypeVar("T")


class EnvironmentNode(RunNode[LearningExperiment]):
    """Its callbacks run on one thread while the program calls `carry_out` on another."""

    def __init__(self, run: Run[LearningExperiment], address: str) -> None:
        super().__init__(run, address)
        self.asked: Request | None = None
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.pose = self.experiment.starts()[""]
        self.send_request = self.record_sender("mdp/request")
        self.send_transition = self.record_sender("mdp/transition", KEPT)
        self.action_publisher = self.create_publisher(Int32, "mdp/action", RELIABLE)
        self.reward_publisher = self.create_publisher(Float64, "mdp/reward", RELIABLE)
        self.listen_for_records(Observation, "mdp/observation", self._observation)
        self.listen(PoseWithCovarianceStamped, "mdp/pose", self._pose, LATEST)

    def start(self) -> None:
        self.answers.put(None)

    def expects_ticks(self) -> bool:
        return bool(self.asked)

    def carry_out(self, request: Request) -> Observation:
        self._check_running()
        self.asked = request
        self.send_request(request)
        if request.kind == "act":
            self.action_publisher.publish(Int32(data=request.action))
        return self.wait()

    def tell(self, step: Transition) -> None:
        self.send_transition(step)
        self.reward_publisher.publish(Float64(data=step.reward))

    def wait(self) -> Any:
        """For the start of the run, or for the answer to a request."""
        while True:
            try:
                return self.answers.get(timeout=CHECK_SECONDS)
            except queue.Empty:
                self._check_running()

    def _check_running(self) -> None:
        if self.run.result.done():
            self.run.result.result()  # raises what ended it, if anything did
            raise RunError("the environment is closed; make a new one")

    def _observation(self, seen: Observation) -> None:
        if self.asked and seen.number == self.asked.number:
            self.asked = None
            self.answers.put(seen)

    def _pose(self, message: PoseWithCovarianceStamped) -> None:
        self.pose = read_pose(message.pose.pose)


class LiveCopy(RobotCopies):
    """A robot on the ROS graph. Its nodes run on while the program is busy between steps."""

    repeatable = False

    def __init__(self, experiment: LearningExperiment) -> None:
        super().__init__(experiment, 1)
        self.referees = [Referee(self.task, experiment.settings.seed, self.teleport)]
        self.robots, self.graph = [self], Graph()
        atexit.register(self.close)
        try:
            host = self._host_nodes()
            assert isinstance(host.nodes[0], EnvironmentNode)
            self.node = host.nodes[0]
            spinning = threading.Thread(target=_spin, args=(host,), daemon=True)
            spinning.start()
            self.graph.callback(spinning.join)
            self.graph.callback(host.run.finish, {})
            self.node.wait()
        except BaseException:
            self.close()
            raise

    def restart(self, seed: int) -> None:
        self.episodes[:], self.referees[0].stream = -1, randomness.stream(seed, "referee")

    def run(self, exchange: Exchange[T]) -> T:
        result = answer_all(exchange, self._ask)
        if isinstance(result, Transition):
            self.node.tell(result)
        return result

    def pose(self, number: int) -> Pose:
        return self.node.pose

    def close(self) -> None:
        atexit.unregister(self.close)
        self.graph.close()

    def _ask(self, request: Request) -> Observation:
        try:
            return self.node.carry_out(request)
        except BaseException:  # also Ctrl-C: a robot does not drive on with nobody waiting for it
            self.close()
            raise

    def _host_nodes(self) -> Host:
        experiment, graph = self.experiment, self.graph
        graph.join(experiment, ["environment", *experiment.nodes()[1:]])
        # A node in a process of its own, such as the guard, reads its settings from a folder.
        out = experiment.settings.out or Path(graph.enter_context(tempfile.TemporaryDirectory()))
        folder = RunFolder(new_folder(out, experiment.source.name))
        folder.take(experiment)
        graph.callback(folder.release)
        return graph.enter_context(graph.hosting(folder, lambda done, total: None))


def _spin(host: Host) -> None:
    try:
        host.spin()
    except Exception as error:
        host.run.fail(error)
