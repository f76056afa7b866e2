"""The record of a run's episodes, which every learning loop fills."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from epuck_rl.learning.episodes import CURSOR, EPISODE
from epuck_rl.runs.settings import RunSettings

DEFAULT_EPISODES = 50
UNLIMITED = 2**62


def limits(settings: RunSettings) -> tuple[int, int]:
    """The run ends at this many episodes or this many steps, whichever comes first."""
    episodes = settings.episodes or (UNLIMITED if settings.steps else DEFAULT_EPISODES)
    return episodes, settings.steps or UNLIMITED


class History:
    def __init__(self, states: int) -> None:
        self.cursor = np.array([(0, 0, -1)], CURSOR)
        self.log = np.zeros(128, EPISODE)
        """A row for each finished episode, then the one under way."""
        self.visits = np.zeros(states, np.int64)
        """How many actions were taken in each state."""

    @property
    def episodes(self) -> int:
        return self.cursor.item()[0]

    @property
    def steps(self) -> int:
        return self.cursor.item()[1]

    @property
    def length(self) -> int:
        """Steps so far in the episode under way."""
        return int(self.log["length"][self.episodes])

    @property
    def returns(self) -> np.ndarray:
        return self.log["reward"][: self.episodes]

    @property
    def lengths(self) -> np.ndarray:
        return self.log["length"][: self.episodes]

    def add_step(
        self, state: int, action: int, reward: float, beliefs: Mapping[str, float] | None = None
    ) -> None:
        """Count a step. `state` is -1 where states are vectors; `beliefs` are the learner's."""
        episodes, steps, position = self.cursor.item()
        total, length, entropy, surprisal, *_ = self.log[episodes].item()
        entropy += (beliefs or {}).get("policy_entropy", math.nan)
        surprisal += (beliefs or {}).get("surprisal", math.nan)
        self.log[episodes] = total + reward, length + 1, entropy, surprisal, math.nan, False
        self.cursor[0] = episodes, steps + 1, position
        if state >= 0:
            self.visits[state] += 1

    def end_episode(self, terminated: bool, error: float = math.nan) -> None:
        """`error` is the RMS error of the learner's values, where the true ones are known."""
        episode = self.log[self.episodes]
        episode["terminated"], episode["error"] = terminated, error
        self.cursor[0] = self.episodes + 1, self.steps, -1
        self.make_room()

    def make_room(self) -> None:
        """Keep rows free for the episode under way and the next."""
        if self.episodes + 2 > len(self.log):
            log, self.log = self.log, np.zeros(2 * len(self.log) + 2, EPISODE)
            self.log[: len(log)] = log

    def finished(self, settings: RunSettings) -> bool:
        episodes, steps = limits(settings)
        return self.episodes >= episodes or self.steps >= steps

    def progress(self, settings: RunSettings) -> tuple[int, int]:
        """Done and total, in steps if the run is limited by them, or else in episodes."""
        return (
            (self.steps, settings.steps) if settings.steps else (self.episodes, limits(settings)[0])
        )

    def state_dict(self) -> dict[str, Any]:
        """The finished episodes, and the visits."""
        return {"log": self.log[: self.episodes].copy(), "visits": self.visits.copy()}

    def load_state_dict(self, tree: dict[str, Any]) -> None:
        log = tree["log"]
        self.log, self.visits = np.zeros(len(log) + 128, EPISODE), tree["visits"].copy()
        self.log[: len(log)] = log
        self.cursor[0] = len(log), log["length"].sum(), -1

    def under_way(self) -> np.ndarray:
        """The unfinished episode, which `state_dict` leaves out."""
        return self.log[self.episodes : self.episodes + 1]

    def take_up(self, episode: np.ndarray, state: int = -1) -> None:
        """After `load_state_dict`, go on with what `under_way` returned."""
        self.log[self.episodes] = episode[0]
        self.cursor[0] = self.episodes, self.steps + self.length, state

    def summary(self) -> dict[str, Any]:
        """Lists have an entry for each episode. Entropy and surprisal are its means, in bits."""
        log = self.log[: self.episodes]
        lengths = np.maximum(log["length"], 1)
        return {
            "episodes": self.episodes,
            "steps_taken": self.steps,
            "returns": log["reward"].tolist(),
            "lengths": log["length"].tolist(),
            "rms_errors": _listed(log["error"]),
            "entropies": _listed(log["policy_entropy"] / lengths),
            "surprisals": _listed(log["surprisal"] / lengths),
        }


def _listed(figures: np.ndarray) -> list[float | None]:
    """JSON has no NaN, so a figure that is unknown becomes null."""
    listed = figures.astype(object)
    listed[~np.isfinite(figures)] = None
    return listed.tolist()
