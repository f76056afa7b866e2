"""The `recorder` node: what the run's nodes say and hear, into a rosbag2 bag in its folder."""

import bisect
import pkgutil
import struct
from collections.abc import Callable
from contextlib import suppress

from rclpy.node import NodeNameNonExistentError

from epuck_rl.errors import InputError
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.taps import Tap, Taps
from epuck_rl.records import Request
from epuck_rl.runs.bags.writer import BagWriter
from epuck_rl.runs.experiment import Experiment
from epuck_rl.runs.report.gathering import story_of
from epuck_rl.runs.robots import RobotExperiment

TAKE_SECONDS, LOOK_SECONDS = 0.1, 1.0
LEFT_OUT = ("/rosout", "/parameter_events", "/mdp/snapshot")
# These are made only for those who listen, and the bag holds all that they are made from.
ON_DEMAND = ("/mdp/route", "/mdp/robots", "/tf", "/tf_static")
TIME = struct.Struct("<4xiI")


class RecorderNode(RunNode[Experiment]):
    """With a simulator the bag's times are simulated ones, so it plays at the robot's own pace."""

    def __init__(self, run: Run[Experiment], address: str) -> None:
        super().__init__(run, address)
        if not run.folder:
            raise InputError("name the folder of the run to record with `-p run:=FOLDER`")
        self.bag = BagWriter(run.folder.bag, story_of(self.experiment).as_bytes())
        self.taps = Taps(self)
        self.recorded: dict[str, tuple[Tap, Callable[[int, bytes], None]]] = {}
        self.graph: list[tuple[str, list[str]]] = []
        self.unpublished: list[str] = []
        self.skipped: tuple[str, ...] = LEFT_OUT + ON_DEMAND
        if isinstance(self.experiment, RobotExperiment) and not self.experiment.needs_light:
            light = self.experiment.robot.light
            self.skipped += tuple(f"/{t.lstrip('/')}" for t in (light.topics if light else ()))
        self.clock = run.name("clock") if "simulator" in run.nodes else None
        self.ticks: list[tuple[int, int]] = []
        """When each of the latest ticks was published, and its simulated time."""
        self.every(TAKE_SECONDS, self._take)
        self.every(LOOK_SECONDS, self._look_if_changed)
        self.all_found = False
        if "learner" in run.nodes:
            self.listen_for_records(Request, "mdp/request", self._request)

    def ready(self) -> bool:
        self.all_found = self.all_found or self._look()
        return self.all_found

    def start(self) -> None:
        self._look()

    def close(self) -> None:
        self._take(last=True)
        self.taps.destroy_node()
        self.bag.close()

    def _request(self, request: Request) -> None:
        """A resume does not repeat what the checkpoint holds, so the bag must have it first."""
        if request.kind == "checkpoint":
            self._take()
            self.bag.write_queued()

    def _look_if_changed(self) -> None:
        self.bag.check()
        graph = self.get_topic_names_and_types()
        if graph != self.graph or any(map(self.count_publishers, self.unpublished)):
            self.graph = graph
            self._look()

    def _look(self) -> bool:
        """Tap each topic of the run's nodes. Returns whether all the nodes are there."""
        topics: dict[str, list[str]] = {}
        missing = set(self.run.nodes)
        for address in {*self.run.nodes, *self.experiment.nodes()}:
            namespace, _, name = self.run.name(address).rpartition("/")
            with suppress(NodeNameNonExistentError):
                said = dict(self.get_publisher_names_and_types_by_node(name, namespace or "/"))
                topics |= said
                topics |= self.get_subscriber_names_and_types_by_node(name, namespace or "/")
                # A process joins the roll call once its node has all its topics.
                if self.settings.processes == "one" or "/diagnostics" in said:
                    missing.discard(address)
        self.unpublished = []
        for topic, (type_name, *_) in topics.items():
            if topic not in self.recorded and not topic.endswith(self.skipped):
                kind = pkgutil.resolve_name(type_name.replace("/msg/", ".msg:"))
                if tap := self.taps.tap(kind, topic):
                    self.recorded[topic] = tap, self.bag.topic(topic, type_name, tap.latched)
                else:
                    self.unpublished.append(topic)
        return not missing

    def _take(self, last: bool = False) -> None:
        if not self.clock:
            for tap, write in self.recorded.values():
                for data, info in tap.take():
                    write(info["received_timestamp"], data)
            return
        self._take_ticks()
        if not (self.ticks or last):
            return
        taken = [
            (write, list(tap.take()))
            for t, (tap, write) in self.recorded.items()
            if t != self.clock
        ]
        self._take_ticks()  # a simulator in another process has not stood still meanwhile
        published, times = zip(*self.ticks or [(0, 0)], strict=True)
        for write, messages in taken:
            for data, info in messages:
                write(times[bisect.bisect(published, info["source_timestamp"], 1) - 1], data)
        del self.ticks[:-100]

    def _take_ticks(self) -> None:
        if self.clock in self.recorded:
            tap, write = self.recorded[self.clock]
            for data, info in tap.take():
                seconds, nanoseconds = TIME.unpack_from(data)
                self.ticks.append((info["source_timestamp"], seconds * 10**9 + nanoseconds))
                write(self.ticks[-1][1], data)
