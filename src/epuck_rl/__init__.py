"""Small robots that learn by trial and error, on ROS 2."""

import importlib
from typing import Any

from epuck_rl.envs.registration import register as _register_environments

# Imported on first use, because numba alone takes half a second to load.
_EXPORTS = {
    "InputError": "errors",
    "Mdp": "learning.mdp",
    "solve": "learning.solvers",
    "evaluate_policy": "learning.solvers",
    "entropy": "learning.prediction",
    "surprisal": "learning.prediction",
    "Learner": "learning.learner",
    "Settings": "settings",
    "check_learner": "learning.own",
    "make_learner": "learning.catalogue",
    "make_bandit": "bandits.catalogue",
}
__all__ = list(_EXPORTS)

_register_environments()


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_EXPORTS[name]}"), name)
