"""The probability of each target, from the first part of a movement.

The learned reward gives the main evidence: how much the soft value of reaching a target has risen
since the start (Ziebart et al., 2009). It knows places but not motion, so a small network weighs it
with the heading, the turning and the speed. The same network scores every target.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from epuck_rl.inverse.demonstrations import (
    Demonstration,
    distances_along,
    interpolate,
    without_tremor,
)
from epuck_rl.inverse.grid import Grid
from epuck_rl.inverse.lattice import soft_values
from epuck_rl.inverse.prior import most_probable

# Lengths are shares of a usual movement's, and speeds shares of the fastest so far, so that
# neither the units nor the rate of sampling matter.
TREMOR = 0.003
LOOK_BACK = np.array([0, 0.02, 0.07, 0.18, 0.4])
# Training sees every stage of a movement equally often, and is never told which it is.
STAGES = np.linspace(0.025, 0.975, 20)
HIDDEN, NETWORKS, MAX_ROWS = 12, 3, 40_000


@dataclass(eq=False)
class Evidence:
    """Turns movements into features for each target."""

    grid: Grid
    positions: np.ndarray
    values: np.ndarray
    """The soft value of each cell, for each target."""
    length: float

    def features(self, demo: Demonstration, shares: np.ndarray) -> np.ndarray:
        """Shares x targets x features. Each row depends only on the points up to its share."""
        kept = without_tremor(demo.points, TREMOR * self.length)
        points, times = demo.points[kept] / self.length, demo.times[kept]
        along = distances_along(points)
        now = np.searchsorted(along, shares * along[-1])

        back = along[now, None] - LOOK_BACK
        earlier = interpolate(back.ravel(), along, points).reshape(*back.shape, -1)
        strides = earlier[:, :-1] - earlier[:, 1:]
        fastest = np.maximum.accumulate(np.r_[0, _ratio(np.diff(along), np.diff(times))])[now]
        seconds = -np.diff(np.interp(back, along, times))
        speeds = _ratio(np.linalg.norm(strides, axis=2), seconds * fastest[:, None])
        moved = np.linalg.norm(points[now] - points[0], axis=1)
        shared = np.column_stack([along[now], moved, np.log(speeds.clip(0.02, 1))])

        ahead = self.positions / self.length - points[now, None]
        distance = np.linalg.norm(ahead, axis=2)
        closed = np.linalg.norm(self.positions / self.length - points[0], axis=1) - distance
        heading = np.einsum("nkd,ngd->ngk", _unit(strides), _unit(ahead))
        values = self._values_at(demo.points[kept[np.r_[0, now]]])
        belief = special.log_softmax(values[1:] - values[0], axis=1)
        turning = np.arcsinh(5 * np.diff(heading))
        own = np.dstack(
            [np.arcsinh(belief), distance, closed, np.log(distance + 0.05), heading, turning]
        )
        # Each target is set against its rivals, the likelier ones counting for more.
        rivals = belief[:, None] + np.diag(np.full(len(self.positions), -np.inf))
        shared = np.repeat(shared[:, None], len(self.positions), axis=1)
        return np.dstack([own, special.softmax(rivals, axis=2) @ own, shared])

    def _values_at(self, points: np.ndarray) -> np.ndarray:
        at = self.grid.scaled(points).T - 0.5
        fields = self.values.reshape(-1, *self.grid.shape)
        return np.column_stack(
            [ndimage.map_coordinates(field, at, order=1, mode="nearest") for field in fields]
        )


@dataclass(eq=False)
class Predictor:
    names: list[str]
    evidence: Evidence
    mean: np.ndarray
    deviation: np.ndarray
    networks: np.ndarray

    @classmethod
    def fit(
        cls,
        grid: Grid,
        rewards: np.ndarray,
        demonstrations: Sequence[Demonstration],
        rng: np.random.Generator,
    ) -> "Predictor":
        names, targets = np.unique([demo.target for demo in demonstrations], return_inverse=True)
        ends = np.array([demo.points[-1] for demo in demonstrations])
        positions = np.array([ends[targets == k].mean(axis=0) for k in range(len(names))])
        reaches = [np.linalg.norm(d.points - d.points[0], axis=1).max() for d in demonstrations]
        values = soft_values(grid, rewards, grid.cells(positions))
        evidence = Evidence(grid, positions, values, float(np.median(reaches)))

        used = rng.permutation(len(targets))[: MAX_ROWS // (len(STAGES) * len(names))]
        features = np.concatenate([evidence.features(demonstrations[k], STAGES) for k in used])
        mean, deviation = features.mean(axis=(0, 1)), features.std(axis=(0, 1)) + 0.01
        features = ((features - mean) / deviation).astype(np.float32)
        truth = np.eye(len(names), dtype=np.float32)[np.repeat(targets[used], len(STAGES))]
        starts = rng.normal(0, 0.2, (NETWORKS, (len(mean) + 2) * HIDDEN + len(mean)))
        networks = [
            most_probable(lambda w: log_likelihood(w, features, truth), start, 120)
            for start in starts
        ]
        return cls(names.tolist(), evidence, mean, deviation, np.array(networks))

    def targets(self) -> dict[str, list[float]]:
        """Each target's position: the mean of the end points that were learned from."""
        return dict(zip(self.names, self.evidence.positions.tolist(), strict=True))

    def probabilities(self, so_far: Demonstration) -> np.ndarray:
        """One for each of `names`."""
        features = (self.evidence.features(so_far, np.ones(1))[0] - self.mean) / self.deviation
        return special.softmax(np.mean([_scores(w, features)[0] for w in self.networks], axis=0))


def log_likelihood(
    weights: np.ndarray, features: np.ndarray, truth: np.ndarray
) -> tuple[float, np.ndarray]:
    """Of the true targets, with its gradient. All the stages of a movement count as one case."""
    rows, weights = features.reshape(truth.size, -1), weights.astype(features.dtype)
    scores, hidden = _scores(weights, rows)
    beliefs = special.log_softmax(scores.reshape(truth.shape), axis=1)
    errors = (truth - np.exp(beliefs)).ravel()
    inner = errors[:, None] * weights[:HIDDEN] * (1 - hidden**2)
    gradient = [errors @ hidden, inner.sum(axis=0), errors @ rows, (rows.T @ inner).ravel()]
    return (beliefs * truth).sum(dtype=float) / len(STAGES), np.concatenate(gradient) / len(STAGES)


def _scores(weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    output, bias, direct, inputs = np.split(weights, np.cumsum([HIDDEN, HIDDEN, rows.shape[1]]))
    hidden = np.tanh(rows @ inputs.reshape(-1, HIDDEN) + bias)
    return rows @ direct + hidden @ output, hidden


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return _ratio(vectors, np.linalg.norm(vectors, axis=-1, keepdims=True))
