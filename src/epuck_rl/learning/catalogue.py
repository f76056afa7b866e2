"""Learners by name."""

import pkgutil
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from epuck_rl import plugins
from epuck_rl.errors import InputError
from epuck_rl.learning import own
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import Mdp, checked_discount
from epuck_rl.learning.passive import PassiveLearner
from epuck_rl.settings import plain_key

LEARNERS = {
    "default": "explorer:Explorer",
    "q_learning": "temporal_difference:QLearning",
    "exploring_q": "temporal_difference:ExploringQLearning",
    "sarsa": "temporal_difference:Sarsa",
    "dyna_q": "dyna:DynaQ",
    "prioritised_sweeping": "dyna:PrioritisedSweeping",
    "value_iteration": "adp:ValueIteration",
    "adp": "adp:Adp",
    "exploring_adp": "adp:ExploringAdp",
    "passive_td": "temporal_difference:TdZero",
    "passive_adp": "adp:PassiveAdp",
    "dqn": "dqn:Dqn",
}
MAX_PAIRS = 50_000_000
_PASSED: set[tuple[type, str]] = set()


def learner_class(name: str) -> type[Learner]:
    """A built-in learner, the class in `file.py:Class`, or an entry point of epuck_rl.learners."""
    if plain_key(name) in LEARNERS:
        return pkgutil.resolve_name(f"epuck_rl.learning.{LEARNERS[plain_key(name)]}")
    kind = plugins.load_class(name, "learner", LEARNERS)
    own.check_class(kind)
    return kind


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
    """A learner that knows nothing yet.

    `legal` is a states x actions table of what may be chosen. `known` is the true model, from which
    a passive learner takes the optimal policy to follow; no other learner sees it.
    """
    kind = learner_class(name)
    for field, number, least in (("states", states, 1), ("actions", actions, 1), ("seed", seed, 0)):
        if not (isinstance(number, Integral) and number >= least):
            raise InputError(f"{field}: expected a whole number from {least}, not {number!r}")
    if int(states) * int(actions) > MAX_PAIRS:
        raise InputError(f"states x actions: more than the limit of {MAX_PAIRS:,}")
    mask = None if legal is None else np.array(legal, bool)
    if mask is not None and mask.shape != (states, actions):
        raise InputError(f"legal: expected {states} x {actions}, not shape {mask.shape}")
    chosen = kind.Settings.parse(settings, name)
    if plain_key(name) not in LEARNERS:
        if (kind, repr(chosen)) not in _PASSED:
            own.check_learner(kind, **settings)
            _PASSED.add((kind, repr(chosen)))
        kind = own.checked(kind)
    learner = kind(states, actions, checked_discount(discount), seed, mask, chosen)
    if isinstance(learner, PassiveLearner):
        learner.follow(known)
    return learner
