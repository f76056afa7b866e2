"""Uncertainty, and what a learned model expects to happen."""

import math
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl.errors import InputError
from epuck_rl.learning.mdp import ROW_SUM_SLACK

Unit = Literal["bits", "nats"]
PER_BIT = {"bits": 1.0, "nats": math.log(2)}
MAX_STEPS_AHEAD = 100_000


def in_unit(bits: Any, unit: Unit) -> Any:
    if unit not in PER_BIT:
        raise InputError(f"unit: expected bits or nats, not {unit!r}")
    return bits * PER_BIT[unit]


def surprisal(probability: ArrayLike, unit: Unit = "bits") -> Any:
    """-log p."""
    chance = np.asarray(probability, float)
    if not ((chance >= 0) & (chance <= 1 + ROW_SUM_SLACK)).all():
        raise InputError("a probability lies between 0 and 1")
    with np.errstate(divide="ignore"):
        return in_unit(0.0 - np.log2(chance), unit)


def entropy(probabilities: ArrayLike, unit: Unit = "bits") -> Any:
    """The mean surprisal of a distribution, or of each row of a table of them."""
    chances = np.asarray(probabilities, float)
    if not (abs(chances.sum(axis=-1) - 1) <= ROW_SUM_SLACK).all():
        raise InputError("the probabilities of a distribution sum to 1")
    return (chances * surprisal(np.where(chances == 0, 1, chances), unit)).sum(axis=-1)


def ahead(states: int, outcomes: Any, chances: np.ndarray, start: int, steps: int) -> np.ndarray:
    """The distribution of states `steps` after `start`, if each outcome has its chance.

    What ends an episode stays where it ended. So does what meets an action that was never tried.
    """
    if not (isinstance(steps, Integral) and 0 <= steps <= MAX_STEPS_AHEAD):
        raise InputError(f"steps: expected a whole number from 0 to {MAX_STEPS_AHEAD:,}")
    source = outcomes["state"].astype(np.intp)
    target = outcomes["next_state"] + states * outcomes["terminated"]
    staying = np.maximum(1 - np.bincount(source, chances, 2 * states), 0)
    mass = np.eye(1, 2 * states, start)[0]
    for _ in range(steps):
        mass = mass * staying + np.bincount(target, mass[source] * chances, 2 * states)
    return mass[:states] + mass[states:]
