"""Which target each demonstration went to, and the simple guesses that prediction must beat."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import Demonstration

MAX_TARGETS = 100
MAX_CLUSTERED = 5_000


def with_targets(demonstrations: Sequence[Demonstration]) -> list[Demonstration]:
    """One spelling for each target. Without names, clear clusters of end points become targets."""
    named = [demo for demo in demonstrations if demo.target]
    if not named:
        names = _clusters(demonstrations)
    elif len(named) < len(demonstrations):
        raise InputError("some demonstrations name their target and others do not")
    else:
        spelling = {demo.target.casefold(): demo.target for demo in reversed(named)}
        if len(spelling) > MAX_TARGETS:
            raise InputError(f"more than the limit of {MAX_TARGETS} targets")
        names = [spelling[demo.target.casefold()] for demo in named]
    return [replace(demo, target=name) for demo, name in zip(demonstrations, names, strict=True)]


def _clusters(demonstrations: Sequence[Demonstration]) -> list[str]:
    ends = np.array([demo.points[-1] for demo in demonstrations])
    near = 0.15 * np.median([np.ptp(demo.points, axis=0).max() for demo in demonstrations])
    if len(ends) <= MAX_CLUSTERED:
        count, labels = connected_components(cdist(ends, ends) < near)
        if 2 <= count <= MAX_TARGETS and np.bincount(labels).min() >= 2:
            return [str(label + 1) for label in labels]
    return [""] * len(ends)


def nearest_target(so_far: Demonstration, positions: np.ndarray) -> int:
    return int(cdist(so_far.points[-1:], positions).argmin())


def extrapolation(so_far: Demonstration, positions: np.ndarray, degree: int) -> int:
    """Fit a polynomial in time to the points, go on as long again, and see what it comes near."""
    phase = so_far.times / (so_far.times[-1] or 1.0)
    curve = np.linalg.lstsq(np.vander(phase, degree + 1), so_far.points, rcond=None)[0]
    ahead = np.vander(np.linspace(1, 2, 50), degree + 1) @ curve
    return int(cdist(ahead, positions).min(axis=0).argmin())


BASELINES: dict[str, Callable[[Demonstration, np.ndarray], int]] = {
    "nearest_target": nearest_target,
    "linear_extrapolation": partial(extrapolation, degree=1),
    "quadratic_extrapolation": partial(extrapolation, degree=2),
}
