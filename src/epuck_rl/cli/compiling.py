"""Saying why a first run takes longer than later ones."""

import sys
import time

from numba.core import event

NOTICE_SECONDS = 2


class _Notice(event.Listener):
    def __init__(self) -> None:
        self.depth, self.seconds, self.last = 0, 0.0, 0.0

    def on_start(self, _: event.Event) -> None:
        self._count(+1)

    def on_end(self, _: event.Event) -> None:
        self._count(-1)

    def _count(self, deeper: int) -> None:
        before, now = self.seconds, time.process_time()
        self.seconds += now - self.last if self.depth else 0
        self.depth, self.last = self.depth + deeper, now
        if before < NOTICE_SECONDS <= self.seconds:
            print("Compiling for this machine; later runs start faster.", file=sys.stderr)


def announce_compiling() -> None:
    """numba tells of each function that it compiles, but not of those that it finds cached."""
    event.register("numba:compile", _Notice())
