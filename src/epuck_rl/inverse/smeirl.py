"""Sampling-based maximum entropy IRL (Mitra et al., IUI 2023 Companion).

A whole trajectory has a reward: that of the cells it crosses, plus a weighted sum of its velocity,
acceleration, jerk and nearness to the target. No MDP is solved. The partition function is a sum
over smooth trajectories that are sampled between each demonstration's own ends.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import (
    Demonstration,
    distances_along,
    interpolate,
    without_tremor,
)
from epuck_rl.inverse.grid import Grid

FEATURES = ("velocity", "acceleration", "jerk", "nearness")
MAX_SAMPLES = 500_000
PHASES = np.linspace(0, 1, 41)
# A trajectory is a straight line plus a few half-waves along each axis.
FREQUENCIES = np.pi * np.arange(1, 5)
WAVES = np.sin(np.outer(PHASES, FREQUENCIES))
# Samples come in equal numbers from these normal distributions: the prior itself, two around the
# demonstration, and two around short cuts. Each is a share of its waves and of the prior's spread.
CENTRES, SPREADS = (0, 1, 1, 0.5, 0), (1, 0.4, 0.15, 0.15, 0.1)


class SampledLikelihood:
    """The log-likelihood and its gradient, by importance sampling, for a reward linear in features.

    `log_weights` is demonstrations x samples, and `features` has a row for each of its entries.
    Sample 0 is the demonstration itself, which keeps the estimate bounded.
    """

    def __init__(self, features: sparse.csr_matrix, log_weights: np.ndarray) -> None:
        self.features, self.log_weights = features, log_weights

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        rewards = (self.features @ weights).reshape(self.log_weights.shape)
        weighted = rewards + self.log_weights
        log_sums = special.logsumexp(weighted, axis=1)
        difference = -np.exp(weighted - log_sums[:, None])
        difference[:, 0] += 1
        log_partitions = log_sums - np.log(rewards.shape[1])
        return (rewards[:, 0] - log_partitions).sum(), self.features.T @ difference.ravel()


class Sampler:
    """Trajectories that differ from a demonstration in their waves alone, and their features."""

    def __init__(self, grid: Grid, demonstrations: Sequence[Demonstration]) -> None:
        self.grid = grid
        self.paths = np.array([_at_even_times(demo) for demo in demonstrations])
        start, goal = self.paths[:, :1], self.paths[:, -1:]
        self.waves = np.linalg.pinv(WAVES) @ (self.paths - start - PHASES[:, None] * (goal - start))
        # The prior is wider than the demonstrations, so that the reward has that to explain.
        self.length = np.mean([distances_along(path)[-1] for path in self.paths])
        least = 0.1 * self.length / FREQUENCIES
        self.spread = np.maximum(2 * np.sqrt((self.waves**2).mean(axis=(0, 2))), least)[:, None]

    def likelihood(self, samples: int, rng: np.random.Generator) -> SampledLikelihood:
        """Its weights are the cells' rewards, followed by those of FEATURES."""
        if samples * len(self.paths) > MAX_SAMPLES:
            limit = f"the limit of {MAX_SAMPLES:,} in all"
            raise InputError(f"{samples} samples of {len(self.paths)} demos are past {limit}")
        rows, log_weights = [], []
        for path, own in zip(self.paths, self.waves, strict=True):
            waves, log_weight = self.draw(own, samples, rng)
            paths = path + WAVES @ (waves - own)
            rows.append(sparse.hstack([self._crossings(paths), self.motion(paths, waves)], "csr"))
            log_weights.append(log_weight)
        return SampledLikelihood(sparse.vstack(rows, "csr"), np.array(log_weights))

    def draw(
        self, own: np.ndarray, samples: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sampled waves, and the logarithm of their prior density over their sampling density."""
        centres = np.multiply.outer(CENTRES, own)
        spreads = np.multiply.outer(SPREADS, self.spread)
        source = np.arange(samples) % len(centres)
        waves = centres[source] + spreads[source] * rng.standard_normal((samples, *own.shape))
        waves[0] = own
        scores = (waves[:, None] - centres) / spreads
        densities = (-0.5 * scores**2 - np.log(spreads)).sum(axis=(2, 3))
        return waves, densities[:, 0] - special.logsumexp(densities, axis=1, b=1 / len(centres))

    def motion(self, paths: np.ndarray, waves: np.ndarray) -> np.ndarray:
        """FEATURES: three mean squares in units of the prior's, and minus the squared distance."""
        powers = FREQUENCIES[:, None] ** [2, 4, 6]
        squares = (waves**2).sum(axis=2) @ powers / (self.spread[:, 0] ** 2 @ powers)
        distance = ((paths - paths[:, -1:]) ** 2).sum(axis=2).mean(axis=1)
        return np.column_stack([squares, -distance / (0.1 * self.length) ** 2])

    def _crossings(self, paths: np.ndarray) -> sparse.csr_matrix:
        """The length, in cells, that each path spends in each cell."""
        lengths = np.linalg.norm(np.diff(self.grid.scaled(paths), axis=1), axis=2)
        cells = self.grid.cells((paths[:, 1:] + paths[:, :-1]) / 2)
        rows = np.repeat(np.arange(len(paths)), cells.shape[1])
        shape = (len(paths), self.grid.size)
        return sparse.csr_matrix((lengths.ravel(), (rows, cells.ravel())), shape)


def _at_even_times(demo: Demonstration) -> np.ndarray:
    """The movement at each of PHASES, with its pauses cut short."""
    kept = np.r_[without_tremor(demo.points, 0.01 * np.ptp(demo.points, axis=0).max()), -1]
    points = demo.points[kept]
    lengths, seconds = np.diff(distances_along(points)), np.diff(demo.times[kept])
    usual_pace = np.median(seconds / np.maximum(lengths, 1e-3 * lengths.max())) or 1.0
    clock = np.r_[
        0, np.clip(seconds, 0.1 * usual_pace * lengths, 4 * usual_pace * lengths).cumsum()
    ]
    return interpolate(PHASES * clock[-1], clock, points)
