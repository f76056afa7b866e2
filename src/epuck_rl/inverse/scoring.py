"""How well a learned reward does on demonstrations that it was not learned from."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from epuck_rl.errors import InputError, suggestion
from epuck_rl.inverse.demonstrations import Demonstration, evenly_spaced
from epuck_rl.inverse.lattice import LatticeLikelihood
from epuck_rl.inverse.model import RewardModel
from epuck_rl.inverse.prediction import Predictor
from epuck_rl.inverse.targets import BASELINES, nearest_target

T = TypeVar("T")
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MAX_PLANNED, MAX_SEARCHED_CELLS = 100, 250_000


def split(items: Sequence[T], groups: Sequence[str], share: float) -> tuple[list[T], list[T]]:
    """Those to learn from, and those held out: the last `share` of each group, rounded down."""
    held: set[int] = set()
    for group in set(groups):
        members = [index for index, name in enumerate(groups) if name == group]
        held.update(members[len(members) - int(share * len(members) + 1e-9) :])
    return [x for k, x in enumerate(items) if k not in held], [items[k] for k in sorted(held)]


def path_distance(one: np.ndarray, other: np.ndarray) -> float:
    """The mean distance from a point on either path to the nearest point on the other."""
    gaps = cdist(evenly_spaced(one, 300), evenly_spaced(other, 300))
    return float(gaps.min(axis=0).mean() + gaps.min(axis=1).mean()) / 2


def score_routes(
    model: RewardModel, held_out: Sequence[Demonstration]
) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The figures, and the path that was planned between each demonstration's ends.

    Where that would take long, an even sample of them is planned.
    """
    walks = model.grid.walks([demo.points for demo in held_out])
    log_likelihood, _ = LatticeLikelihood(model.grid, walks)(model.rewards)
    most = min(MAX_PLANNED, max(10, MAX_SEARCHED_CELLS // model.grid.size))
    shown = [demo.points for demo in held_out[:: -(-len(held_out) // most)]]
    plans = [model.plan(points[0], points[-1]) for points in shown]
    figures = {
        "log_likelihood_per_step": float(log_likelihood) / max(1, sum(len(w) - 1 for w in walks)),
        "planned_distance": float(np.mean(list(map(path_distance, plans, shown)))),
        "straight_distance": float(np.mean([path_distance(p[[0, -1]], p) for p in shown])),
    }
    return figures, plans


def score_predictions(
    predictor: Predictor, demonstrations: Sequence[Demonstration], seen: float
) -> dict[str, Any]:
    """Predictions from this share of each path's length, and how often they are right."""
    positions = predictor.evidence.positions
    for demo in demonstrations:
        if (dimensions := demo.points.shape[1]) != positions.shape[1]:
            raise InputError(f"demo {demo.name} is {dimensions}D, and the model is not")
    truth = np.array([_true_target(predictor, demo) for demo in demonstrations])
    parts = [demo.first_part(seen) for demo in demonstrations]
    chances = np.array([predictor.probabilities(part) for part in parts])
    return {
        "seen": seen,
        "accuracy": float(np.mean(chances.argmax(axis=1) == truth)),
        "baselines": {
            name: float(np.mean([guess(part, positions) for part in parts] == truth))
            for name, guess in BASELINES.items()
        },
        "predictions": [
            {
                "demo": demo.name,
                "target": predictor.names[target],
                "predicted": predictor.names[row.argmax()],
                "probabilities": dict(zip(predictor.names, row.tolist(), strict=True)),
            }
            for demo, target, row in zip(demonstrations, truth, chances, strict=True)
        ],
    }


def accuracy_curve(
    predictor: Predictor, demonstrations: Sequence[Demonstration]
) -> list[dict[str, Any]]:
    scores = (score_predictions(predictor, demonstrations, seen) for seen in SHARES)
    return [{key: score[key] for key in ("seen", "accuracy", "baselines")} for score in scores]


def accuracies(score: dict[str, Any]) -> dict[str, float]:
    """Ours and the baselines', by the names that people read."""
    baselines = {name.replace("_", " "): value for name, value in score["baselines"].items()}
    return {"learned reward": score["accuracy"], **baselines}


def _true_target(predictor: Predictor, demo: Demonstration) -> int:
    if not demo.target:
        return nearest_target(demo, predictor.evidence.positions)
    names = [name.casefold() for name in predictor.names]
    if demo.target.casefold() not in names:
        hint = suggestion(demo.target, predictor.names)
        raise InputError(f"demo {demo.name}: the model has no target {demo.target!r}; {hint}")
    return names.index(demo.target.casefold())
