"""What every node of a run is."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import QoSProfile
from rclpy.task import Future

from epuck_rl.errors import InputError
from epuck_rl.nodes.messages import KEPT, LATEST, read_record, write_record
from epuck_rl.nodes.packed import Numbers, unpacker
from epuck_rl.nodes.parameters import expose
from epuck_rl.records import R
from epuck_rl.runs.experiment import Experiment, Progress, Summary
from epuck_rl.runs.folder import RunFolder

E = TypeVar("E", bound=Experiment)


@dataclass
class Run(Generic[E]):
    """One run, as the nodes in one process share it."""

    experiment: E
    folder: RunFolder | None
    nodes: list[str]
    """The address of every node in the run, in any process. The first leads it."""
    progress: Progress = lambda done, total: None
    not_before: float = 0.0
    """The earliest start, on the steady clock."""
    started: bool = False
    result: Future = field(default_factory=Future)

    @cached_property
    def checkpoint(self) -> dict[str, Any]:
        """What the run goes on from; empty for a new one."""
        return (self.folder and self.folder.load_checkpoint()) or {}

    def name(self, relative: str = "") -> str:
        """The full ROS name of something in the run's namespace."""
        parts = f"{self.experiment.settings.namespace}/{relative}".split("/")
        return "/" + "/".join(filter(None, parts))

    def finish(self, summary: Summary) -> None:
        if not self.result.done():
            self.result.set_result(summary)

    def fail(self, error: BaseException) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class RunNode(Node, Generic[E]):
    """The node `state_estimator` is the class `StateEstimatorNode` in `nodes/state_estimator.py`.

    Its constructor compiles whatever it will need, so that no robot waits for that.
    """

    own_process: ClassVar[bool] = False
    """Whether it has a process of its own, even where the other nodes share one."""
    restarts: ClassVar[bool] = False
    """Whether its own process is started again after SIGKILL. Any other end of it ends the run."""
    needs_everyone = True
    """Asked of the leading node: whether the run ends when any other node ends or falls silent."""

    def __init__(self, run: Run[E], address: str) -> None:
        """`address` is the node's name, after its robot's namespace if there are several robots."""
        self.robot_name, _, name = address.rpartition("/")
        remaps = (f"__ns:={run.name(self.robot_name)}", f"/clock:={run.name('clock')}")
        super().__init__(name, cli_args=["--ros-args", "-r", remaps[0], "-r", remaps[1]])
        self.run, self.address = run, address
        self.experiment, self.settings = run.experiment, run.experiment.settings
        self.tick: int | None = None
        """In lock-step, the stamp of the last tick that it has answered."""
        expose(self, self.settings, ("task", "robot", "backend", "seed"))

    def ready(self) -> bool:
        """Whether the run may start as far as this node is concerned."""
        return True

    def start(self) -> None:
        """Called once, when every node of the run is ready."""

    def expects_ticks(self) -> bool:
        """Asked of the leading node: whether it is a fault if lock-step stands still now."""
        return False

    def close(self) -> None:
        """Called on every exit that can be caught, while the node can still publish."""

    def frame(self, name: str, robot: str = "") -> str:
        """A frame's name, with the robot's namespace in front."""
        return self.run.name(f"{robot or self.robot_name}/{name}").lstrip("/")

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile, **more: Any
    ) -> Any:
        # A stranger's topics would set off rclpy's own warnings, on top of the line that names it.
        more["event_callbacks"] = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, topic, self.guarded(callback), qos, **more)

    def listen_for_numbers(
        self,
        kind: type,
        numbers: Numbers,
        topic: str,
        callback: Callable[..., None],
        qos: QoSProfile,
    ) -> None:
        """Calls `callback(stamp, *numbers)`, at a fraction of the cost of a whole message."""
        self.listen(kind, topic, unpacker(kind, numbers, callback), qos, raw=True)

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which neither a simulator nor the time of day can move."""
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        call = self.guarded(callback)
        # Kilted passes details of the timer to a callback that could take them.
        return self.create_timer(seconds, lambda: call(), clock=clock)

    def record_sender(self, topic: str, qos: QoSProfile = LATEST) -> Callable[[Any], None]:
        publisher = self.create_publisher(DiagnosticArray, topic, qos)
        return lambda record: publisher.publish(write_record(record))

    def listen_for_records(
        self, kind: type[R], topic: str, callback: Callable[[R], None], qos: QoSProfile = KEPT
    ) -> None:
        """A malformed record is logged with its cause, and changes nothing."""

        def receive(message: DiagnosticArray) -> None:
            try:
                record = read_record(kind, message)
            except InputError as error:
                self.get_logger().warning(f"{topic}: {error}")
            else:
                callback(record)

        self.listen(DiagnosticArray, topic, receive, qos)

    def guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        """An error in a callback ends the run, and no callback runs after the run has ended."""
        ended = self.run.result.done

        def call(message: Any = None) -> None:
            try:
                if not ended():
                    callback() if message is None else callback(message)
            except Exception as error:
                self.run.fail(error)

        return call


def node_class(address: str) -> type[RunNode[Any]]:
    name = address.rpartition("/")[2]
    return pkgutil.resolve_name(f"epuck_rl.nodes.{name}:{name.title().replace('_', '')}Node")
