"""What the passive learners share: they follow a given policy, and learn what it is worth."""

from typing import Any, Literal

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.learning.exploration import FIXED_POLICY
from epuck_rl.learning.mdp import Mdp, action_chances
from epuck_rl.learning.solvers import solve
from epuck_rl.learning.tabular import TabularLearner
from epuck_rl.settings import Listed, Settings, Word


class PassiveSettings(Settings):
    follow: Word[Literal["optimal", "random"]] | Listed[list[int]] | list[list[float]] = "optimal"
    """The policy: optimal, random, each state's action, or each state's action probabilities."""


class PassiveLearner(TabularLearner):
    def follow(self, known: Mdp | None) -> None:
        """Take up the policy in the settings. The optimal one needs the true model."""
        policy = self.settings.follow
        if policy == "random":
            policy = self.legal / np.maximum(self.legal.sum(axis=1, keepdims=True), 1)
        elif policy == "optimal":
            if known is None:
                raise InputError(
                    "follow: no model is known, so neither is the optimal policy; "
                    "set follow to random, or to an action for each state"
                )
            policy = solve(known).policy
        self.tables.pairs["chance"] = action_chances(policy, self.legal)
        self.agent["exploration"] = FIXED_POLICY

    def followed(self) -> np.ndarray:
        return self.tables.pairs["chance"].copy()

    def greedy(self, state: int) -> int:
        return int(self.tables.pairs["chance"][self._acting_state(state)].argmax())

    def policy(self) -> np.ndarray:
        return self.followed().argmax(axis=1)

    def action_values(self) -> np.ndarray:
        return np.full((self.states, self.actions), np.nan)

    def configure(self, **changes: Any) -> None:
        if "follow" in changes:
            raise InputError("follow: the values learned so far belong to the present policy")
        super().configure(**changes)
