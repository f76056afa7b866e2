"""Which nodes are there, told on /diagnostics: it starts a run, and names a node that fails."""

import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from epuck_rl.errors import RunError
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import KEPT, LATEST, fields_of, status_of

# In rounds of a second. A process that is busy makes no rounds, so it does not blame the others.
PATIENCE_AT_START, PATIENCE = 300, 10


class RollCall:
    def __init__(self, run: Run[Any], nodes: list[RunNode[Any]]) -> None:
        self.run, self.nodes = run, nodes
        self.leader = next((node for node in nodes if [node.address] == run.nodes[:1]), None)
        self.addresses = {run.name(address): address for address in run.nodes}
        self.heard: dict[str, DiagnosticStatus] = {}
        self.silent = dict.fromkeys(run.nodes, 0)
        self.ticks: dict[str, int] = {}
        self.stalled, self.last_round = 0, -math.inf
        self.publisher = nodes[0].create_publisher(DiagnosticArray, "/diagnostics", LATEST)
        if len(nodes) < len(run.nodes):
            nodes[0].listen(DiagnosticArray, "/diagnostics", self._hear, KEPT)

    def check(self) -> None:
        if not self.run.started and self._may_start():
            self.run.started, self.last_round = True, -math.inf
            for node in self.nodes:
                node.guarded(node.start)()
        if time.monotonic() > self.last_round + (1 if self.run.started else 0.1):
            self.last_round = time.monotonic()
            message = DiagnosticArray(status=[self._status(node) for node in self.nodes])
            message.header.stamp = self.nodes[0].get_clock().now().to_msg()
            self.publisher.publish(message)
            self._hear(message)
            if self.leader:
                self._name_the_missing(self.leader)

    def _may_start(self) -> bool:
        """The leader starts once all are ready, and the others follow it."""
        if not all(node.ready() for node in self.nodes) or time.monotonic() < self.run.not_before:
            return False
        here = {node.address for node in self.nodes}
        said = [self.heard[a].message if a in self.heard else "" for a in self.run.nodes]
        if self.leader:
            others = (word for a, word in zip(self.run.nodes, said, strict=True) if a not in here)
            return all(word in ("ready", "running") for word in others)
        return said[:1] in ([], ["running"])

    def _status(self, node: RunNode[Any]) -> DiagnosticStatus:
        fields = {} if node.tick is None else {"tick": str(node.tick)}
        status = status_of(self.run.name(node.address), fields)
        status.message = "running" if self.run.started else "ready" if node.ready() else "starting"
        return status

    def _hear(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if address := self.addresses.get(status.name):
                self.heard[address] = status
                if status.message != "starting":
                    self.silent[address] = 0

    def _name_the_missing(self, leader: RunNode[Any]) -> None:
        if not self.run.started:
            self._count_silence(10 * PATIENCE_AT_START, "did not get ready")
        elif leader.needs_everyone:
            self._count_silence(PATIENCE, "does not answer")
        told = [(a, fields_of(self.heard[a])) for a in self.run.nodes if a in self.heard]
        ticks = {address: int(fields["tick"]) for address, fields in told if "tick" in fields}
        stands_still = self.run.started and ticks and ticks == self.ticks and leader.expects_ticks()
        self.stalled, self.ticks = self.stalled + 1 if stands_still else 0, ticks
        if self.stalled > PATIENCE + 2:
            # A tick passes through the nodes in their order, so the first that lags holds it.
            late = min(ticks, key=ticks.__getitem__)
            raise RunError(f"the node {late} did not answer the tick after {ticks[late] / 1e9:g} s")

    def _count_silence(self, patience: int, fault: str) -> None:
        for address in self.silent:
            self.silent[address] += 1
            if self.silent[address] > patience:
                raise RunError(f"the node {address} {fault}")
