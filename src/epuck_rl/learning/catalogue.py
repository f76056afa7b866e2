"""Learners by name."""

import pkgutil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl.errors import InputError, suggestion
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import Mdp, checked_discount
from epuck_rl.settings import Settings, plain_key

LEARNERS = {
    "default": "temporal_difference:QLearning",
    "q_learning": "temporal_difference:QLearning",
    "value_iteration": "temporal_difference:QLearning",
    "dqn": "dqn:Dqn",
}


def learner_class(name: str) -> type[Learner]:
    if plain_key(name) in LEARNERS:
        return pkgutil.resolve_name(f"epuck_rl.learning.{LEARNERS[plain_key(name)]}")
    raise InputError(f"unknown learner {name!r}; {suggestion(name, LEARNERS)}")


def learner_settings(name: str) -> type[Settings]:
    return learner_class(name).Settings


def make_learner(
    name: str,
    states: int,
    actions: int,
    discount: float,
    seed: int = 0,
    legal: ArrayLike | None = None,
    known: Mdp | None = None,
    **settings: Any,
) -> Learner:
    kind = learner_class(name)
    mask = None if legal is None else np.array(legal, bool)
    checked = kind.Settings.parse(settings, name)
    return kind(states, actions, checked_discount(discount), seed, mask, checked)
