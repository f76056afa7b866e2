"""A bandit that plays one of the built-in rules, and each rule's settings."""

import functools
import sys
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from epuck_rl.bandits import rules
from epuck_rl.errors import InputError
from epuck_rl.randomness import stream
from epuck_rl.settings import Settings

MAX_ARMS = 1_000_000


class BanditSettings(Settings):
    rule: ClassVar[int]
    parameter: ClassVar[str] = ""

    forget: float = Field(0.0, ge=0, lt=1)
    """The share of all past evidence that is dropped at each pull, for arms that change."""


class BoundedSettings(BanditSettings):
    low: float = 0.0
    """The lowest possible reward."""
    high: float = 1.0
    """The highest possible reward."""

    @model_validator(mode="after")
    def _ordered(self) -> "BoundedSettings":
        if self.low >= self.high:
            raise ValueError("high must be above low")
        return self


class Default(BoundedSettings):
    """Optimistic Gittins indices that look further ahead as time passes, and notice a decline."""

    rule, parameter = rules.DEFAULT, "lookahead"
    lookahead: float = Field(8000.0, gt=1, le=1e9)
    """The pulls that it plans for at first, shared among the arms; time adds to them."""


class EpsilonGreedy(BanditSettings):
    """The best average so far, but now and then any arm."""

    rule, parameter = rules.EPSILON_GREEDY, "epsilon"
    epsilon: float = Field(0.1, ge=0, le=1)
    """The share of pulls that are made at random."""


class EpsilonDecreasing(BanditSettings):
    """Epsilon-greedy with epsilon = c / t."""

    rule, parameter = rules.EPSILON_DECREASING, "c"
    c: float = Field(5.0, ge=0)
    """Pull number t is made at random with probability c / t."""


class Softmax(BanditSettings):
    """Each arm with a probability in proportion to exp(average / temperature)."""

    rule, parameter = rules.SOFTMAX, "temperature"
    temperature: float = Field(0.1, gt=0)
    """In units of reward; a higher one explores more."""


class Ucb1(BoundedSettings):
    """The highest average plus sqrt(c ln t / pulls) (Auer, Cesa-Bianchi and Fischer 2002)."""

    rule, parameter = rules.UCB1, "c"
    c: float = Field(2.0, ge=0)
    """The weight of the bonus."""


class KlUcb(BoundedSettings):
    """The highest chance that is within ln t / pulls of the average, by KL divergence."""

    rule = rules.KL_UCB


class Thompson(BoundedSettings):
    """The highest of one draw from each arm's Beta posterior."""

    rule = rules.THOMPSON


class Gittins(BoundedSettings):
    """The highest exact Gittins index."""

    rule, parameter = rules.GITTINS, "discount"
    discount: float = Field(0.99, gt=0, le=0.999)
    """What a reward is worth one pull later."""


@functools.lru_cache(maxsize=8)
def _memo(discount: float | None) -> np.ndarray:
    return np.zeros((1024, 1024) if discount else (0, 0))


class Bandit:
    """Call `select()` for an arm, and `update(arm, reward)` with what it paid."""

    def __init__(self, settings: BanditSettings, arms: int, seed: int) -> None:
        if not 1 <= arms <= MAX_ARMS:
            raise InputError(f"a bandit has 1 to {MAX_ARMS:,} arms, not {arms}")
        self.settings, self.arms = settings, arms
        self.low, self.high = -sys.float_info.max, sys.float_info.max
        scale = (0.0, 1.0)
        if isinstance(settings, BoundedSettings):
            self.low, self.high = scale = settings.low, settings.high
        parameter = getattr(settings, settings.parameter, 0.0)
        self.table = np.zeros((rules.ROWS, arms))
        self.knobs = np.array([settings.rule, settings.forget, parameter, *scale])
        self.stream = stream(seed, "bandit")
        self.memo = _memo(getattr(settings, "discount", None))
        self._next = -1

    def select(self) -> int:
        arm, self._next = self._next, -1
        return arm if arm >= 0 else rules.choose(self.table, self.knobs, self.stream, self.memo)

    def update(self, arm: int, reward: float) -> None:
        if not 0 <= arm < self.arms or arm % 1:
            raise InputError(f"arm {arm} is not one of 0 to {self.arms - 1}")
        if not self.low <= reward <= self.high:
            limits = f"from {self.low:g} to {self.high:g}; set `low` and `high` for another range"
            raise InputError(f"reward {reward} is not a number {limits}")
        self._next = rules.learn_and_choose(
            self.table, self.knobs, self.stream, self.memo, int(arm), float(reward)
        )

    def scores(self) -> np.ndarray:
        """What the rule makes of each arm just now, for choosing among only some of them."""
        rules.score(self.table, self.knobs, self.stream, self.memo)
        return self.table[rules.SCORE].copy()

    @property
    def pulls(self) -> np.ndarray:
        """Each arm's pulls, less those forgotten."""
        return self.table[rules.PULLS].copy()

    @property
    def means(self) -> np.ndarray:
        """Each arm's average reward; NaN before its first pull."""
        low, high = self.knobs[3:]
        return low + (high - low) * self.table[rules.WINS] / np.where(
            self.pulls, self.pulls, np.nan
        )

    def state_dict(self) -> dict[str, Any]:
        return {"table": self.table.copy(), "stream": self.stream.copy(), "next": self._next}

    def load_state_dict(self, tree: dict[str, Any]) -> None:
        self.table[:], self.stream[:], self._next = tree["table"], tree["stream"], tree["next"]
