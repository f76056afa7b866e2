"""Starting all the nodes that an experiment needs, here and in child processes."""

import itertools
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rclpy.node import Node

from epuck_rl.errors import InputError, RunError
from epuck_rl.nodes.base import Run, node_class
from epuck_rl.nodes.host import Host
from epuck_rl.nodes.network import claim, domain_is_in_use, start_ros, taken
from epuck_rl.runs.experiment import Experiment, Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.robots import RobotExperiment

DISCOVERY_SECONDS = 3.5
"""Fast DDS often finds another process only by its next announcement, which comes every 3 s."""
SECONDS_TO_END = 10


class Graph(ExitStack):
    """A context manager: `join` first, which may refuse, and then `run` or `hosting`."""

    def join(self, experiment: Experiment, nodes: Sequence[str] | None = None) -> None:
        """Take the namespace for these nodes; by default, for all that the experiment needs."""
        settings = experiment.settings
        self.state = Run(experiment, None, list(experiment.nodes() if nodes is None else nodes))
        namespace, simulates = self.state.name(), "simulator" in self.state.nodes
        if self.state.nodes[0] == experiment.nodes()[0] or len(self.state.nodes) > 1:
            self.enter_context(claim("run", namespace))
        if simulates:
            self.enter_context(claim("simulator", namespace))
        network = settings.network or settings.backend == "robot"
        shared = network or domain_is_in_use()
        start_ros(network)
        self.odometry: list[str] = []
        if simulates and isinstance(experiment, RobotExperiment):
            topic = experiment.robot.odom_topic
            names = [self.state.name(f"{robot}/{topic}") for robot in experiment.starts()]
            self.odometry = [topic] if topic.startswith("/") else names
            self._look_around()
        self.state.not_before = time.monotonic() + shared * DISCOVERY_SECONDS

    def run(self, folder: RunFolder | None, progress: Progress) -> Summary:
        with self.hosting(folder, progress) as host:
            return host.spin()

    @contextmanager
    def hosting(self, folder: RunFolder | None, progress: Progress) -> Iterator[Host]:
        run = self.state
        run.folder, run.progress = folder, progress
        many = run.experiment.settings.processes == "many"
        apart = [a for a in run.nodes[1:] if folder and (many or node_class(a).own_process)]
        with _children(run, apart) as children:  # noqa: SIM117
            with Host(run, [address for address in run.nodes if address not in apart]) as host:
                # Asking takes long in a large graph, so each check asks after one robot.
                turns = itertools.cycle([[topic] for topic in self.odometry] or [[]])
                host.checks.append(lambda: self._refuse_strangers(host.nodes[0], next(turns), 1))
                host.checks.append(lambda: _check_alive(run, children, host.nodes[0]))
                yield host

    def _look_around(self) -> None:
        """Listen before the run starts, so that no command of ours reaches another's robot."""
        probe = Node("_epuck_rl_probe", use_global_arguments=False)
        self.callback(probe.destroy_node)
        self._refuse_strangers(probe, self.odometry, allowed=0)

    def _refuse_strangers(self, node: Node, topics: list[str], allowed: int) -> None:
        for topic in topics:
            if node.count_publishers(topic) > allowed:
                raise InputError(taken(self.state.name(), f"someone else's {topic}"))


@contextmanager
def _children(run: Run[Any], addresses: list[str]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Each child ends when its standard input closes, which also happens if we are killed."""
    children = {}
    try:
        for address in addresses:
            children[address] = _start(run, address)
        yield children
    finally:
        for child in children.values():
            assert child.stdin
            child.stdin.close()
        for child in children.values():
            try:
                child.wait(SECONDS_TO_END)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


def _start(run: Run[Any], address: str) -> subprocess.Popen[bytes]:
    assert run.folder
    command = [sys.executable, "-m", "epuck_rl.nodes.child", str(run.folder.path), address]
    return subprocess.Popen(
        [*command, *run.nodes], stdin=subprocess.PIPE, stdout=2, start_new_session=True
    )


def _check_alive(run: Run[Any], children: dict[str, subprocess.Popen[bytes]], leader: Any) -> None:
    for address, child in children.items():
        if child.poll() is None:
            continue
        restarts = node_class(address).restarts
        if restarts and child.returncode == -signal.SIGKILL:
            child.communicate()  # closes its pipe
            children[address] = _start(run, address)
        elif restarts or leader.needs_everyone:
            raise RunError(f"the node {address} has ended, with exit code {child.returncode}")
