"""What the nodes of a warehouse share: their clock, their topics and their journal."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock

from epuck_rl.errors import InputError
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import TOPICS, Report
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import FRESHEST, KEPT, nanoseconds, read_record
from epuck_rl.nodes.network import claim
from epuck_rl.runs.warehouse import WarehouseExperiment

NEWS = QoSProfile(depth=5000)
"""As a subscriber, this matches `ros2 topic pub`, and gets nothing from before a restart."""
STEP_SECONDS = 0.05
LONGEST_STEP = 1 / 10  # of a lease


class FleetNode(RunNode[WarehouseExperiment]):
    """It follows the simulator's clock, or without one the steady clock, and holds no tick.

    `now` never goes back or leaps, so a clock that does, or a hiccup here, costs nobody a lease.
    """

    needs_everyone = False
    restarts = True
    sync = True

    def __init__(self, run: Run[WarehouseExperiment], address: str) -> None:
        super().__init__(run, address)
        self.claim = claim(address, run.name())
        self.journal = Journal(run.folder.path if run.folder else None, self.sync)
        self.now, self.stamp = 0.0, 0
        self._senders: dict[type, Callable[[Any], None]] = {}
        self._read_at: int | None = None
        self.offer(Report)

    def start(self) -> None:
        if "simulator" in self.run.nodes:
            self.listen(Clock, "clock", lambda tick: self._read(nanoseconds(tick.clock)), FRESHEST)
        else:
            self.every(STEP_SECONDS, lambda: self._read(time.monotonic_ns(), time.time_ns()))

    def step(self) -> None:
        """Called whenever `now` has moved on."""

    def close(self) -> None:
        self.journal.close()
        self.claim.close()

    def offer(self, *kinds: type) -> None:
        self._senders |= {kind: self.record_sender(TOPICS[kind], KEPT) for kind in kinds}

    def send(self, outbox: list[Any]) -> None:
        for record in outbox:
            self._senders[type(record)](record._replace(stamp=self.stamp))
        outbox.clear()

    def accept(self, receive: Callable[[Any], None], *kinds: type) -> None:
        for kind in kinds:
            self.checking(DiagnosticArray, TOPICS[kind], partial(_unpacked, receive, kind), NEWS)

    def checking(
        self, kind: type, topic: str, receive: Callable[[Any], None], qos: QoSProfile
    ) -> None:
        """Subscribe, and report each message that `receive` refuses."""

        def check(message: Any) -> None:
            try:
                receive(message)
            except InputError as error:
                self.get_logger().warning(f"{topic}: {error}", throttle_duration_sec=1)
                self.send([Report(0, topic, "rejected", str(error)[:500])])

        self.listen(kind, topic, check, qos)

    def _read(self, clock: int, stamp: int | None = None) -> None:
        passed = 0 if self._read_at is None else (clock - self._read_at) / 1e9
        self._read_at, self.stamp = clock, clock if stamp is None else stamp
        self.now += min(max(passed, 0), LONGEST_STEP * self.experiment.file.lease)
        self.step()


def _unpacked(receive: Callable[[Any], None], kind: Any, message: DiagnosticArray) -> None:
    receive(read_record(kind, message))
