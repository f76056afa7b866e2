"""The Python side of every built-in tabular learner: checks, settings and checkpoints."""

import math
from collections.abc import Callable
from operator import index
from typing import Any, ClassVar, NamedTuple

import numpy as np

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.learning.episodes import Session, World
from epuck_rl.learning.exploration import RULES
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import MAX_REWARD
from epuck_rl.learning.prediction import Unit, ahead, surprisal
from epuck_rl.learning.tables import AGENT, HEAP, NONE, OUTCOME, PAIR, STATE, Tables


class Kernels(NamedTuple):
    """A learning method: its compiled functions."""

    act: Callable[[Tables, int], int]
    learn: Callable[[Tables, int, int, float, int, bool], None]
    play: Callable[[Tables, World, Session], None]


class TabularLearner(Learner):
    kernels: ClassVar[Kernels]
    method: ClassVar[int] = 0
    """Tells apart the learners that share kernels."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tables = Tables(
            np.zeros(1, AGENT),
            np.zeros(self.states, STATE),
            np.zeros((self.states, self.actions), PAIR),
            np.zeros(64, OUTCOME),
            np.zeros(self._heap_size() + 1, HEAP),
            randomness.stream(self.seed, "learner"),
        )
        self.agent = self.tables.agent[0]
        self.agent["discount"], self.agent["position"] = self.discount, -1
        self.agent["method"], self.agent["td_error"] = self.method, math.nan
        self.acting = self.legal.any(axis=1)
        self.tables.pairs["legal"] = self.legal
        if initial := getattr(self.settings, "initial_value", 0):
            self.tables.pairs["q"], self.tables.states["value"] = initial, initial * self.acting
        self._room = 0
        self._last_pair: tuple[int, int] | None = None
        self._apply_settings()

    def act(self, state: int) -> int:
        return self.kernels.act(self.tables, self._acting_state(state))

    def learn(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        state = _one_of(state, self.states, "state")
        action = _one_of(action, self.actions, "action")
        if not self.legal[state, action]:
            raise InputError(f"action {action} is not legal in state {state}")
        if terminated:
            next_state = _one_of(next_state, self.states, "next state")
        else:
            next_state = self._acting_state(next_state, "next state")
        reward = checked_reward(reward)
        if self._room == 0:
            self._make_room()
        self._room -= 1
        self._last_pair = state, action
        self.kernels.learn(self.tables, state, action, reward, next_state, bool(terminated))

    def play(self, world: World, session: Session) -> None:
        """Take many steps in one compiled loop. It may return short of the session's limits."""
        self._make_room()
        self._room, self._last_pair = 0, None
        self.kernels.play(self.tables, world, session)

    def end_episode(self) -> None:
        self.agent["position"] = -1

    def greedy(self, state: int) -> int:
        state = self._acting_state(state)
        return int(np.where(self.legal[state], self.tables.pairs["q"][state], -np.inf).argmax())

    def policy(self) -> np.ndarray:
        return np.where(self.legal, self.tables.pairs["q"], -np.inf).argmax(axis=1)

    def action_values(self) -> np.ndarray:
        return np.where(self.legal, self.tables.pairs["q"], np.nan)

    def values(self) -> np.ndarray:
        return self.tables.states["value"].copy()

    def beliefs(self) -> dict[str, float]:
        if self._last_pair is None:
            return {}
        pair, outcomes = self.tables.pairs[self._last_pair], self.tables.outcomes
        spread, row = 0.0, pair["way_out"]
        while row != NONE:
            if chance := float(outcomes[row]["count"] / pair["count"]):
                spread -= chance * math.log2(chance)
            row = outcomes[row]["next_out"]
        return {
            "surprisal": 0.0 - math.log2(self.agent["chance_of_step"]),
            "transition_entropy": spread,
            "policy_entropy": float(self.agent["policy_entropy"]),
        }

    def predict(self, state: int, steps: int) -> np.ndarray:
        outcomes = self.tables.outcomes[1 : self.agent["outcomes"] + 1]
        shares = self.followed()[outcomes["state"], outcomes["action"]] * outcomes["count"]
        outcomes, shares = outcomes[shares > 0], shares[shares > 0]
        chances = shares / self.tables.pairs["count"][outcomes["state"], outcomes["action"]]
        return ahead(self.states, outcomes, chances, _one_of(state, self.states, "state"), steps)

    def transition_entropies(self, unit: Unit = "bits") -> np.ndarray:
        """The entropy of the next state, for each state and action; NaN for an untried one."""
        outcomes = self.tables.outcomes[1 : self.agent["outcomes"] + 1]
        outcomes, counts = outcomes[outcomes["count"] > 0], self.tables.pairs["count"]
        pairs = outcomes["state"], outcomes["action"]
        chances = outcomes["count"] / counts[pairs]
        table = np.where(counts > 0, 0.0, np.nan)
        np.add.at(table, pairs, chances * surprisal(chances, unit))
        return table

    @property
    def td_error(self) -> float:
        """Of the last step; NaN for a learner that works from a model."""
        return float(self.agent["td_error"])

    def configure(self, **changes: Any) -> None:
        super().configure(**changes)
        self._apply_settings()

    def state_dict(self) -> dict[str, Any]:
        used = self.tables._replace(outcomes=self.tables.outcomes[: self.agent["outcomes"] + 1])
        arrays = {name: array.copy() for name, array in used._asdict().items()}
        return {"kind": type(self).__name__, **arrays}

    def load_state_dict(self, tree: dict[str, Any]) -> None:
        loaded = {}
        for name, own in self.tables._asdict().items():
            saved: Any = tree.get(name)
            alike = isinstance(saved, np.ndarray) and saved.dtype.names == own.dtype.names
            if not alike or tree.get("kind") != type(self).__name__:
                raise InputError("the checkpoint was written by another kind of learner")
            loaded[name] = np.zeros(saved.shape, own.dtype)
            loaded[name][...] = saved
        if not np.array_equal(loaded["pairs"]["legal"], self.legal):
            raise InputError("the checkpoint was learned with other states or actions")
        self.tables = Tables(**loaded)
        self.agent = self.tables.agent[0]
        self._room, self._last_pair = 0, None
        self._apply_settings()

    def followed(self) -> np.ndarray:
        """The chance of each action under the policy that predictions assume."""
        return np.eye(self.actions)[self.policy()]

    def _heap_size(self) -> int:
        return 0

    def _apply_settings(self) -> None:
        """Copy each setting to the field of the same name, where compiled code reads it."""
        for name, value in self.settings:
            if name in self.tables.agent.dtype.fields:
                self.agent[name] = RULES.index(value) if name == "exploration" else value

    def _make_room(self) -> None:
        outcomes, used = self.tables.outcomes, int(self.agent["outcomes"]) + 1
        if used == len(outcomes):
            self.tables = self.tables._replace(outcomes=np.zeros(2 * used, OUTCOME))
            self.tables.outcomes[:used] = outcomes
        self._room = len(self.tables.outcomes) - used

    def _acting_state(self, state: int, name: str = "state") -> int:
        state = _one_of(state, self.states, name)
        if not self.acting[state]:
            raise InputError(f"{name} {state} has no legal action, so the episode ends there")
        return state


def checked_reward(reward: float) -> float:
    try:
        if abs(reward) <= MAX_REWARD:
            return float(reward)
    except (TypeError, ValueError):
        pass
    raise InputError(f"reward: expected a finite number up to {MAX_REWARD:g}, not {reward!r}")


def _one_of(number: int, count: int, name: str) -> int:
    try:
        if 0 <= index(number) < count:
            return index(number)
    except TypeError:
        pass
    raise InputError(f"{name} {number!r} is not one of 0 to {count - 1}")
