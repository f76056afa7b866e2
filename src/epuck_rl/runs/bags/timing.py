"""How often a topic's messages came, and when they did not."""

import numpy as np

KEPT_INTERVALS = 500
GAP_PERIODS = 5


class Timing:
    def __init__(self) -> None:
        self.count = self.first = self.last = 0
        self._longest = np.empty((0, 2), np.int64)
        """The start and the length of the longest intervals, shortest first."""

    def add(self, times: np.ndarray) -> None:
        """Take in the times, in order, of some more messages."""
        if not self.count:
            self.first = self.last = int(times[0])
        edges = np.concatenate([[self.last], times[times > self.last]])
        intervals = np.concatenate([self._longest, np.column_stack([edges[:-1], np.diff(edges)])])
        self._longest = intervals[np.argsort(intervals[:, 1], kind="stable")[-KEPT_INTERVALS:]]
        self.count += len(times)
        self.first, self.last = min(self.first, int(times[0])), int(edges[-1])

    @property
    def hertz(self) -> float | None:
        return (self.count - 1) * 1e9 / (self.last - self.first) if self.last > self.first else None

    @property
    def longest_seconds(self) -> float | None:
        return int(self._longest[-1, 1]) / 1e9 if len(self._longest) else None

    def gaps(self) -> np.ndarray:
        """The start and length of each silence of several usual periods."""
        # The usual period is a mean without the longest tenth, so that gaps do not hide each other.
        left_out = self._longest[::-1][: self.count // 10, 1]
        usual = (self.last - self.first - left_out.sum()) / max(self.count - 1 - len(left_out), 1)
        return self._longest[self._longest[:, 1] > GAP_PERIODS * usual]
