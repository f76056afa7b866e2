"""Holding a user's own learner to the contract of `Learner`."""

import functools
import inspect
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl import archive
from epuck_rl.errors import EpuckError, InputError
from epuck_rl.learning.learner import Learner
from epuck_rl.settings import Settings

STEPS = 200
_LEGAL = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1], [1, 0, 1], [0, 0, 0]], bool)
_END = len(_LEGAL) - 1


def check_class(kind: Any) -> None:
    """Refuse what is no learner at all."""
    name = getattr(kind, "__name__", repr(kind))
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"{name} must be a subclass of epuck_rl.Learner")
    if inspect.isabstract(kind):
        raise InputError(f"{name} must define {', '.join(sorted(kind.__abstractmethods__))}")
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, Settings)):
        raise InputError(f"{name}.Settings must be a subclass of epuck_rl.Settings")


def check_learner(kind: type[Learner], **settings: Any) -> None:
    """Try a learner on a small world, and raise an `InputError` that names the promise it broke."""
    check_class(kind)
    chosen = kind.Settings.parse(settings, kind.__name__)

    def new() -> Learner:
        with _blaming(kind, "__init__"):
            legal = None if kind.reads_sensors else _LEGAL.copy()
            return kind(len(_LEGAL), len(_LEGAL[0]), 0.9, 1, legal, chosen)

    learner, twin, asked, resumed = new(), new(), new(), new()
    actions = _practise(learner)
    if _practise(twin) != actions:
        raise InputError(f"{kind.__name__}: the same seed must give the same actions")
    if _practise(asked, ask=True) != actions:
        raise InputError(f"{kind.__name__}.greedy must change nothing, and draw no random number")
    with tempfile.TemporaryDirectory() as folder:
        with _blaming(kind, "state_dict"):
            archive.save(Path(folder, "saved"), "checkpoint", 1, learner.state_dict())
        with _blaming(kind, "load_state_dict"):
            resumed.load_state_dict(archive.load(Path(folder, "saved"), "checkpoint", 1))
    if _practise(resumed) != _practise(learner):
        raise InputError(
            f"{kind.__name__}.state_dict must hold all that later actions depend on, "
            "the random generator included"
        )


@functools.cache
def checked(kind: type[Learner]) -> type[Learner]:
    """The class, made to refuse an illegal action, which must never reach a robot."""

    def guarded(name: str) -> Any:
        def choose(self: Learner, state: Any) -> int:
            return _legal_action(self, name, state, getattr(kind, name)(self, state))

        return choose

    return type(kind.__name__, (kind,), {name: guarded(name) for name in ("act", "greedy")})


def _practise(learner: Learner, ask: bool = False) -> list[int]:
    """The actions that it takes in a world of random moves and rewards."""
    kind, world, state, actions = type(learner), np.random.default_rng(0), 0, []
    seen = np.eye(len(_LEGAL), dtype=np.float32) if kind.reads_sensors else range(len(_LEGAL))
    for step in range(1, STEPS + 1):
        if ask:
            with _blaming(kind, "greedy"):
                best = learner.greedy(seen[state])
            _legal_action(learner, "greedy", seen[state], best)
        with _blaming(kind, "act"):
            action = learner.act(seen[state])
        actions.append(_legal_action(learner, "act", seen[state], action))
        reward, after = world.normal(), int(world.integers(len(_LEGAL)))
        with _blaming(kind, "learn"):
            learner.learn(seen[state], actions[-1], reward, seen[after], after == _END)
        state = after
        if after == _END or step == STEPS:
            with _blaming(kind, "end_episode"):
                learner.end_episode()
            state = 0
    if ask and not kind.reads_sensors:
        shapes = {"action_values": _LEGAL.shape, "values": (len(_LEGAL),), "policy": (len(_LEGAL),)}
        for name, shape in shapes.items():
            with _blaming(kind, name):
                table = getattr(learner, name)()
            if getattr(table, "shape", None) != shape:
                raise InputError(f"{kind.__name__}.{name} must return an array of shape {shape}")
    return actions


def _legal_action(learner: Learner, method: str, state: Any, action: Any) -> int:
    legal = np.ones(learner.actions, bool) if learner.reads_sensors else learner.legal[state]
    if isinstance(action, Integral) and 0 <= int(action) < learner.actions and legal[int(action)]:
        return int(action)
    raise InputError(
        f"{type(learner).__name__}.{method} must return a legal action, "
        f"one of {np.flatnonzero(legal).tolist()} in state {state}, not {action!r}"
    )


@contextmanager
def _blaming(kind: type, method: str) -> Iterator[None]:
    try:
        yield
    except EpuckError as error:
        raise InputError(f"{kind.__name__}.{method}: {error}") from None
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[2:3]
        where = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in last)
        cause = f"{type(error).__name__}{where}: {error}"
        raise InputError(f"{kind.__name__}.{method} raised {cause}") from error
