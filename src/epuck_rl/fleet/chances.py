"""What the allocator makes of each robot's chance at each station.

Each station is a bandit and each robot one of its arms. `scores` is what the matcher takes the
chances to be, which includes whatever a rule adds in order to explore.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numba import njit
from scipy.special import betaln

from epuck_rl import randomness
from epuck_rl.bandits import rules
from epuck_rl.bandits.catalogue import make_bandit
from epuck_rl.bandits.gittins import optimistic_index
from epuck_rl.errors import RunError

LOOKAHEAD, GROWTH = 10.0, 0.01
PRIOR_MEANS, PRIOR_WEIGHTS = np.meshgrid(np.linspace(0.1, 0.95, 18), np.geomspace(2, 1024, 10))


class Chances(Protocol):
    def learn(self, station: str, robot: str, success: bool) -> None: ...

    def scores(self, stations: Sequence[str], robots: Sequence[str]) -> np.ndarray: ...


class Known:
    """Chances that are given and not learned."""

    def __init__(self, scores: Callable[[Sequence[str], Sequence[str]], np.ndarray]) -> None:
        self.scores = scores

    def learn(self, station: str, robot: str, success: bool) -> None:
        pass


class Numbering(dict[str, int]):
    """A number for each name, in order of first use."""

    def __missing__(self, name: str) -> int:
        return self.setdefault(name, len(self))


class Pooled:
    """The default bandit at each station, with a prior that is fitted to the whole fleet.

    So where robots turn out to be alike, luck is not mistaken for skill and the nearest is sent.
    """

    def __init__(self, stations: Sequence[str], forget: float) -> None:
        self._stations = {name: number for number, name in enumerate(stations)}
        self._robots = Numbering()
        self._tables = np.zeros((len(stations), rules.ROWS, 1))
        self._bandit = make_bandit("default", 1, forget=forget)
        self._prior, self._outcomes, self._fitted_at = (1.0, 1.0), 0, 10

    def learn(self, station: str, robot: str, success: bool) -> None:
        (arm,) = self._arms([robot])
        table = self._tables[self._stations[station]]
        rules.learn(table, self._bandit.knobs, self._bandit.stream, arm, float(success))
        self._outcomes += 1

    def scores(self, stations: Sequence[str], robots: Sequence[str]) -> np.ndarray:
        arms = np.array(self._arms(robots))
        if self._outcomes > 1.2 * self._fitted_at:
            self._prior, self._fitted_at = self._fit_prior(), self._outcomes
        rows = np.array([self._stations[name] for name in stations])
        horizon = LOOKAHEAD + GROWTH * self._outcomes / len(self._stations)
        return _indices(self._tables, rows, arms, *self._prior, 1 - 1 / horizon)

    def beliefs(self, robots: Sequence[str]) -> np.ndarray:
        """Each station's posterior mean for each of these robots."""
        arms = self._arms(robots)
        (a, b), tables = self._fit_prior(), self._tables[:, :, arms]
        return (a + tables[:, rules.WINS]) / (a + b + tables[:, rules.PULLS])

    def _arms(self, robots: Sequence[str]) -> list[int]:
        arms = [self._robots[name] for name in robots]
        if (missing := len(self._robots) - self._tables.shape[2]) > 0:
            self._tables = np.pad(self._tables, ((0, 0), (0, 0), (0, missing)))
        return arms

    def _fit_prior(self) -> tuple[float, float]:
        """The Beta distribution of chances under which the outcomes so far are likeliest."""
        pulls, wins = self._tables[:, rules.PULLS], self._tables[:, rules.WINS]
        tried = pulls > 0
        records = np.stack([wins[tried], (pulls - wins)[tried]]).round()
        (won, lost), counts = np.unique(records, axis=1, return_counts=True)
        a, b = (PRIOR_MEANS * PRIOR_WEIGHTS).ravel(), ((1 - PRIOR_MEANS) * PRIOR_WEIGHTS).ravel()
        evidence = (betaln(a[:, None] + won, b[:, None] + lost) - betaln(a, b)[:, None]) @ counts
        # Believing too soon that robots are alike would end exploration, so that takes evidence.
        best = np.argmax(evidence - 0.5 * np.log(a + b))
        return float(a[best]), float(b[best])


@njit(cache=True)
def _indices(
    tables: np.ndarray, stations: np.ndarray, arms: np.ndarray, a: float, b: float, discount: float
) -> np.ndarray:
    indices, untried = np.empty((len(stations), len(arms))), optimistic_index(a, b, discount)
    for row, station in enumerate(stations):
        for column, arm in enumerate(arms):
            pulls, wins = tables[station, rules.PULLS, arm], tables[station, rules.WINS, arm]
            indices[row, column] = (
                optimistic_index(a + wins, b + pulls - wins, discount) if pulls else untried
            )
    return indices


class Bandits:
    """A bandit of one kind at each station, made anew from its history when a robot joins."""

    def __init__(self, name: str, seed: int, options: dict[str, Any]) -> None:
        self._name, self._seed, self._options = name, seed, options
        self._robots = Numbering()
        self._history: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._bandits: dict[str, tuple[int, Any]] = {}

    def learn(self, station: str, robot: str, success: bool) -> None:
        pull = self._robots[robot], float(success)
        self._history[station].append(pull)
        arms, bandit = self._bandits.get(station, (0, None))
        if arms == len(self._robots):
            bandit.update(*pull)

    def scores(self, stations: Sequence[str], robots: Sequence[str]) -> np.ndarray:
        arms = [self._robots[name] for name in robots]
        scores = {name: self._scores(name)[arms] for name in dict.fromkeys(stations)}
        return np.array([scores[name] for name in stations])

    def _scores(self, station: str) -> np.ndarray:
        arms, bandit = self._bandits.get(station, (0, None))
        if arms != len(self._robots):
            arms, seed = len(self._robots), int(randomness.stream(self._seed, station)[0]) >> 1
            bandit = make_bandit(self._name, arms, seed, **self._options)
            for pull in self._history[station]:
                bandit.update(*pull)
            self._bandits[station] = arms, bandit
        if hasattr(bandit, "scores"):
            return np.asarray(bandit.scores(), float)
        if (arm := bandit.select()) not in range(arms):
            raise RunError(f"the bandit chose {arm!r}, not one of the arms 0 to {arms - 1}")
        return (np.arange(arms) == arm).astype(float)
