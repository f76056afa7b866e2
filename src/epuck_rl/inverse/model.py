"""A learned reward, with what planning and prediction need, and its file."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from epuck_rl import archive
from epuck_rl.errors import InputError
from epuck_rl.inverse.grid import Grid
from epuck_rl.inverse.planning import Planner, a_star, costs_of
from epuck_rl.inverse.prediction import Evidence, Predictor

KIND, VERSION, FILE_NAME = "learned reward", 1, "reward.npz"
LEAST_SUPPORT = 0.001


@dataclass(eq=False)
class RewardModel:
    grid: Grid
    rewards: np.ndarray
    """What crossing each cell earns."""
    support: np.ndarray
    """How much was demonstrated in each cell: 0 is nothing, and 1 as much as on a usual route."""
    anchors: np.ndarray
    """The point at which a path crosses each cell."""
    motion: dict[str, float] = field(default_factory=dict)
    """SMEIRL's weight for each feature of a whole trajectory."""
    predictor: Predictor | None = None
    learned_from: list[int] = field(default_factory=list)
    """Fingerprints of the demonstrations, so that a score on them is not taken for a test."""
    noise: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Where the optimiser ended. It is not saved."""

    @property
    def dimensions(self) -> int:
        return len(self.grid.shape)

    @property
    def cautious_rewards(self) -> np.ndarray:
        """What plans and tasks use. A cell where nobody went may hold an obstacle, so it is worse.

        The scale makes a cell on a usual route worth about -1.
        """
        costs = costs_of(self.rewards) / np.sqrt(self.support + LEAST_SUPPORT)
        return -costs / np.average(costs, weights=self.support**2)

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.grid, self.cautious_rewards, self.anchors)

    def plan(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray:
        return self.planner.plan(np.asarray(start, float), np.asarray(goal, float))

    def save(self, folder: Path) -> None:
        predictor = self.predictor and {
            **vars(self.predictor),
            "evidence": {k: v for k, v in vars(self.predictor.evidence).items() if k != "grid"},
        }
        tree = {
            "low": self.grid.low,
            "high": self.grid.high,
            "rewards": self.rewards.reshape(self.grid.shape),
            "support": self.support,
            "anchors": self.anchors,
            "motion": self.motion,
            "predictor": predictor,
            "learned_from": self.learned_from,
        }
        archive.save(folder / FILE_NAME, KIND, VERSION, tree)

    def at(self, xy: np.ndarray) -> np.ndarray:
        """The reward of entering each of a task's waypoints.

        A demonstrated lane may be narrower than the waypoints' spacing. So each waypoint gets the
        best reward among the cells that it is nearest to, and the worst where it is off the grid.
        """
        grid, rewards = self.grid, self.cautious_rewards
        if self.dimensions != 2:
            raise InputError("a task needs a 2D reward, and this one is 3D")
        found = np.where(grid.holds(xy), rewards[grid.cells(xy)], rewards.min())
        gaps, nearest = KDTree(xy).query(grid.centres(np.arange(grid.size)))
        close = gaps < _spacing(xy)
        if not close.any() and not grid.holds(xy).any():
            raise InputError("the demonstrations are off this map; use metres in its frame")
        np.maximum.at(found, nearest[close], rewards[close])
        return found


@dataclass(eq=False)
class StateRewards:
    """A reward for each state of a task's MDP."""

    rewards: np.ndarray
    """What entering each state earns."""
    positions: np.ndarray
    successors: np.ndarray
    """The likeliest outcome of each state and action, or -1 where the action is illegal."""
    predictor, dimensions = None, 2

    def plan(self, start: ArrayLike, goal: ArrayLike) -> np.ndarray:
        starts, goals = self._states_at(start, "start"), self._states_at(goal, "goal")
        prices = np.where(self.successors >= 0, costs_of(self.rewards)[self.successors], np.inf)
        lengths = np.linalg.norm(self.positions[self.successors] - self.positions[:, None], axis=2)
        least_per_metre = (prices[lengths > 0] / lengths[lengths > 0]).min()
        ahead = least_per_metre * np.linalg.norm(self.positions - self.positions[goals[0]], axis=1)
        path = self.positions[a_star(self.successors, prices, ahead, starts, set(goals))[0]]
        return path[np.r_[True, np.diff(path, axis=0).any(axis=1)]]  # without turns on the spot

    def at(self, xy: np.ndarray) -> np.ndarray:
        """The best reward among the states at each of a task's waypoints."""
        gaps, nearest = KDTree(xy).query(self.positions)
        if not (close := gaps < _spacing(xy) / 2).any():
            raise InputError("it was learned in another place than this task's")
        found = np.full(len(xy), self.rewards.min())
        np.maximum.at(found, nearest[close], self.rewards[close])
        return found

    def save(self, folder: Path) -> None:
        archive.save(folder / FILE_NAME, KIND, VERSION, vars(self))

    def _states_at(self, point: ArrayLike, what: str) -> list[int]:
        if np.shape(point) != (2,):
            raise InputError(f"the {what} of a task is X,Y in metres")
        gaps = np.linalg.norm(self.positions - np.asarray(point), axis=1)
        if not gaps.min() <= _spacing(np.unique(self.positions, axis=0)):
            raise InputError(f"the {what} is outside the task's place; give X,Y in metres")
        return np.flatnonzero((self.positions == self.positions[gaps.argmin()]).all(1)).tolist()


Model = RewardModel | StateRewards


def model_file(path: Path | str) -> Path:
    """A model is named by the folder that `irl fit` wrote, or by the file in it."""
    path = Path(path)
    in_folder = path.is_dir() or not (path.is_file() or path.suffix == ".npz")
    return path / FILE_NAME if in_folder else path


def load_model(path: Path | str) -> Model:
    tree = archive.load(model_file(path), KIND, VERSION)
    if "successors" in tree:
        return StateRewards(**tree)
    grid = Grid(tree["low"], tree["high"], tree["rewards"].shape)
    if predictor := tree["predictor"]:
        evidence = Evidence(grid, **predictor.pop("evidence"))
        predictor = Predictor(evidence=evidence, **predictor)
    maps = tree["rewards"].ravel(), tree["support"], tree["anchors"]
    return RewardModel(grid, *maps, tree["motion"], predictor, tree["learned_from"])


def rewards_at(path: Path, xy: np.ndarray) -> np.ndarray:
    """The reward, always negative, of entering each of a task's waypoints."""
    return load_model(path).at(xy)


def _spacing(xy: np.ndarray) -> float:
    return float(np.median(KDTree(xy).query(xy, k=2)[0][:, 1]))
