"""Running some of a run's nodes in this process, until the run ends."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rclpy.executors import SingleThreadedExecutor

from epuck_rl.nodes.base import Run, RunNode, node_class
from epuck_rl.nodes.roll_call import RollCall
from epuck_rl.runs.experiment import Summary

try:
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # Humble has only the slower one
    Executor = SingleThreadedExecutor

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CHECK_SECONDS = 0.05
STUCK_SECONDS = 2
"""A signal that comes this long after the first one breaks into a callback."""


class Host(ExitStack):
    """A context manager. Leaving it closes each node, however the run ended."""

    def __init__(self, run: Run[Any], addresses: Iterable[str]) -> None:
        super().__init__()
        self.run, self.executor = run, Executor()
        self.nodes: list[RunNode[Any]] = []
        self.checks: list[Callable[[], None]] = []
        """Called every CHECK_SECONDS. Each ends the run by raising an error."""
        with ExitStack() as opened:
            opened.callback(self._close)
            for address in addresses:
                self.add(node_class(address)(run, address))
            self.push(opened.pop_all())
        self.roll_call = RollCall(run, self.nodes)
        self._checked = 0.0

    def add(self, node: RunNode[Any]) -> None:
        self.nodes.append(node)
        self.executor.add_node(node)

    def spin(self) -> Summary:
        """Until the leading node finishes the run."""
        self.spin_until(lambda: False)
        return self.run.result.result()

    def spin_until(self, done: Callable[[], bool]) -> None:
        """Until `done()`, or the end of the run. A signal to stop raises KeyboardInterrupt."""
        ended, spin_once = self.run.result.done, self.executor.spin_once
        with self._stopping_between_callbacks():
            while not (ended() or done()):
                spin_once(timeout_sec=CHECK_SECONDS)
                if time.monotonic() > self._checked + CHECK_SECONDS:
                    self._checked = time.monotonic()
                    for check in (*self.checks, self.roll_call.check):
                        check()
        if ended():
            self.run.result.result()

    @contextmanager
    def _stopping_between_callbacks(self) -> Iterator[None]:
        asked_at = math.inf

        def stop(*_: Any) -> None:
            nonlocal asked_at
            asked_at = min(asked_at, time.monotonic())
            if time.monotonic() > asked_at + STUCK_SECONDS:
                raise KeyboardInterrupt
            self.run.fail(KeyboardInterrupt())

        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in STOP_SIGNALS:
                    handlers.callback(signal.signal, number, signal.signal(number, stop))
            yield

    def _close(self) -> None:
        with ExitStack() as closing:  # in the order of the nodes, even if one fails
            for node in self.nodes:
                closing.callback(node.destroy_node)
            closing.callback(self.executor.shutdown)
            for node in reversed(self.nodes):
                closing.callback(node.close)
