"""A run's summary boiled down to what can be compared across runs, and the statistics for that."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.runs.experiment import Summary

MAX_POINTS = 2000
AROUND_CHANGE = 10
CURVES = {
    "returns": ("episode", "return"),
    "rms_errors": ("episode", "RMS error of the values"),
    "regret_curve": ("pull", "regret so far"),
    "reward_curve": ("pull", "reward"),
    "best_arm_curve": ("pull", "share of pulls on the best arm"),
}
"""The lists in a summary that are curves, with the names of their axes."""
NOT_COMPARED = ("wall_", "cpu_", "regret_error")
"""Times that no second run repeats, and a spread, which the comparison works out itself."""


class Curve(NamedTuple):
    width: int
    """Each value is the mean of this many entries: a power of two."""
    values: Sequence[float] | np.ndarray
    spacing: float = 1.0
    """How many episodes or pulls lie between two entries."""

    @classmethod
    def of(cls, values: Sequence[float] | np.ndarray, points: int = MAX_POINTS) -> "Curve":
        return cls(1, values).widened(2 ** math.ceil(math.log2(max(len(values) / points, 1))))

    def widened(self, width: int) -> "Curve":
        if width == self.width:
            return self
        edges = np.arange(0, len(self.values), width // self.width)
        sums = np.add.reduceat(np.asarray(self.values, float), edges)
        return Curve(width, (sums / np.diff(edges, append=len(self.values))).tolist(), self.spacing)

    @property
    def positions(self) -> np.ndarray:
        """The middle of each value's entries, counted from 1."""
        return 1 + self.spacing * (np.arange(len(self.values)) * self.width + (self.width - 1) / 2)


class Measures(NamedTuple):
    numbers: dict[str, float]
    curves: dict[str, Curve]

    @classmethod
    def of(cls, summary: Summary, changes: Sequence[int] = ()) -> "Measures":
        """`changes` are the episodes after which the task changes."""
        numbers = {}
        if returns := [value for value in summary.get("returns", ()) if value is not None]:
            last = returns[-math.ceil(len(returns) / 10) :]
            numbers["mean_return"] = math.fsum(returns) / len(returns)
            numbers["final_return"] = math.fsum(last) / len(last)
        if len(returns) == len(summary.get("returns", ())):
            numbers |= _around(returns, [at for at in changes if 0 < at < len(returns)])
        curves = {}
        for name, value in summary.items():
            if isinstance(value, int | float) and not name.startswith(NOT_COMPARED):
                numbers[name] = value
            elif name in CURVES and (filled := _filled(value)):
                curves[name] = Curve.of(filled)
                if len(pulls := summary.get("curve_pulls", ())) > 1:
                    curves[name] = curves[name]._replace(spacing=(pulls[-1] - 1) / (len(pulls) - 1))
        if "rms_errors" in curves:
            numbers["final_rms_error"] = _filled(summary["rms_errors"])[-1]
        return cls(numbers, curves)


def _around(returns: list[float], changes: list[int]) -> dict[str, float]:
    """The mean return just before the changes, and just after them."""
    before = [value for at in changes for value in returns[max(at - AROUND_CHANGE, 0) : at]]
    after = [value for at in changes for value in returns[at : at + AROUND_CHANGE]]
    sides = {"before_change": before, "after_change": after}
    return {name: math.fsum(side) / len(side) for name, side in sides.items() if side}


def _filled(values: list[Any]) -> list[float]:
    """With a straight line across the entries that were not measured; empty if none was."""
    if None not in values:
        return values
    known = [index for index, value in enumerate(values) if value is not None]
    return (
        np.interp(range(len(values)), known, [values[i] for i in known]).tolist() if known else []
    )


class Group(NamedTuple):
    """Runs that differ only in their seed."""

    label: str
    runs: dict[int, Measures]

    def numbers(self, name: str) -> dict[int, float]:
        return {seed: run.numbers[name] for seed, run in self.runs.items() if name in run.numbers}

    def curves(self, name: str) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions, and a row for each run, as far as the shortest goes."""
        curves = [run.curves[name] for run in self.runs.values() if name in run.curves]
        if not curves:
            return None
        width = max(curve.width for curve in curves)
        curves = [curve.widened(width) for curve in curves]
        positions = min(curves, key=lambda curve: len(curve.values)).positions
        return positions, np.array([curve.values[: len(positions)] for curve in curves], float)


class Estimate(NamedTuple):
    """A mean with its 95% confidence interval, which one sample does not have."""

    mean: float
    low: float | None
    high: float | None
    n: int

    @classmethod
    def of(cls, samples: Sequence[float]) -> "Estimate":
        mean = math.fsum(samples) / len(samples)
        if len(samples) < 2:
            return cls(mean, None, None, 1)
        margin = float(half_width(np.array(samples, float)))
        return cls(mean, mean - margin, mean + margin, len(samples))

    @property
    def margin(self) -> float:
        return 0.0 if self.high is None else self.high - self.mean


def half_width(samples: np.ndarray) -> np.ndarray:
    """Half of Student's 95% interval for the mean of two or more rows."""
    from scipy.special import stdtrit

    return stdtrit(len(samples) - 1, 0.975) * samples.std(0, ddof=1) / math.sqrt(len(samples))


def paired_difference(group: Group, baseline: Group, name: str) -> Estimate | None:
    """By how much `group` exceeds `baseline`, over the seeds that both were run with."""
    ours, theirs = group.numbers(name), baseline.numbers(name)
    differences = [value - theirs[seed] for seed, value in ours.items() if seed in theirs]
    return Estimate.of(differences) if differences else None
