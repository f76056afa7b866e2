"""The length and the outline of a route, kept up in bounded memory while its poses stream by."""

import numpy as np

from epuck_rl.runs.bags.tracks import Track, joined

# A step this much longer and faster than the steps on both sides was not driven: the robot was
# teleported, or its odometry was reset.
JUMP_RATIO = 8
JUMP_METRES = 0.05
JUMP_SPEED = 1.0


class Route:
    def __init__(self) -> None:
        self.poses = 0
        self.metres = 0.0
        self.seconds = 0.0
        """By the headers' clock, without the moments at which that went back."""
        self.jumps = 0
        self._stride = 1
        self._kept: list[tuple[Track, np.ndarray]] = []
        self._unjudged: Track | None = None
        self._before = (0.0, 0.0)

    def add(self, track: Track, max_kept: int) -> None:
        if len(track.stamps):
            if self._unjudged is None:
                self._keep(track.at(slice(1)), np.zeros((1, 3)))
            self._walk(joined([self._unjudged, track]) if self._unjudged else track, last=False)
        while self.poses > max_kept * self._stride:
            outline, totals = self.outline()
            self._kept = [(outline.at(np.arange(0, len(totals), 2)), totals[::2].copy())]
            self._stride *= 2

    def finish(self) -> None:
        if self._unjudged:
            self._walk(self._unjudged, last=True)

    def outline(self) -> tuple[Track, np.ndarray]:
        """Evenly thinned poses, and at each the metres, seconds and jumps so far."""
        tracks, totals = zip(*self._kept, strict=True)
        return joined(list(tracks)), np.concatenate(totals)

    def _walk(self, track: Track, last: bool) -> None:
        """Judge each step but the newest, which has to wait for the one after it."""
        lengths = np.hypot(*np.diff(track.xyz[:, :2], axis=0).T)
        seconds = np.diff(track.stamps) / 1e9
        speeds = lengths / np.maximum(np.abs(seconds), 1e-9)
        jumps = (lengths > JUMP_METRES) & ((speeds > JUMP_SPEED) | (seconds < 0))
        for sizes, before in zip((lengths, speeds), self._before, strict=True):
            padded = np.concatenate([[before], sizes, [0.0]])
            stands_out = sizes > JUMP_RATIO * np.maximum(padded[:-2], padded[2:])
            jumps &= stands_out | (seconds < 0)
        count = len(lengths) if last else max(len(lengths) - 1, 0)
        self._unjudged = track.at(np.arange(count, len(track.stamps)))
        if count:
            steps = np.column_stack([np.where(jumps, 0, lengths), np.maximum(seconds, 0), jumps])
            totals = np.cumsum(steps[:count], axis=0) + np.array(
                [self.metres, self.seconds, self.jumps]
            )
            self.metres, self.seconds = totals[-1, :2].tolist()
            self.jumps = int(totals[-1, 2])
            self._before = (lengths[count - 1], speeds[count - 1])
            self._keep(track.at(slice(1, count + 1)), totals)

    def _keep(self, track: Track, totals: np.ndarray) -> None:
        rows = np.arange(-self.poses % self._stride, len(totals), self._stride)
        self._kept.append((track.at(rows), totals[rows]))
        self.poses += len(totals)
