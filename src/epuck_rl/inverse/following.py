"""Cutting a live stream of points into movements, and predicting the target of each."""

import math

import numpy as np

from epuck_rl.inverse.demonstrations import MAX_COORDINATE, Demonstration
from epuck_rl.inverse.prediction import TREMOR, Predictor

MAX_POINTS = 5_000
# As a share of a usual movement: a step this long was not travelled.
JUMP = 0.7


class Follower:
    """A movement begins after a pause, after a jump, and when time goes back."""

    def __init__(self, predictor: Predictor, pause: float) -> None:
        self.predictor, self.pause = predictor, pause
        self.reset()

    def reset(self) -> None:
        self.points: list[tuple[float, ...]] = []
        self.times: list[float] = []
        self.latest = -math.inf

    def add(self, seconds: float, point: tuple[float, ...]) -> bool:
        """Whether this point changes the prediction."""
        if not all(abs(value) < MAX_COORDINATE for value in point):
            return False
        length = self.predictor.evidence.length
        step = math.dist(point, self.points[-1]) if self.points else math.inf
        if seconds < self.latest or step > JUMP * length:
            self.reset()
        elif step < TREMOR * length:
            self.latest = seconds
            return False
        elif seconds - self.times[-1] >= self.pause:
            self.points, self.times = self.points[-1:], [self.latest]
        self.latest = seconds
        self.points.append(point)
        self.times.append(seconds)
        del self.points[:-MAX_POINTS], self.times[:-MAX_POINTS]
        return True

    def probabilities(self) -> np.ndarray:
        times = np.array(self.times) - self.times[0]
        return self.predictor.probabilities(Demonstration("", np.array(self.points), times))
