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
from epuck_rl.inverse.planning import Planner, costs_of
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

    def require_predictor(self) -> Predictor:
        if not self.predictor:
            raise InputError("the model has no targets; fit it on demos with two or more targets")
        return self.predictor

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

    @classmethod
    def load(cls, path: Path) -> "RewardModel":
        """From the folder that `irl fit` wrote, or the file in it."""
        tree = archive.load(path / FILE_NAME if path.is_dir() else path, KIND, VERSION)
        grid = Grid(tree["low"], tree["high"], tree["rewards"].shape)
        if predictor := tree["predictor"]:
            evidence = Evidence(grid, **predictor.pop("evidence"))
            predictor = Predictor(evidence=evidence, **predictor)
        maps = tree["rewards"].ravel(), tree["support"], tree["anchors"]
        return cls(grid, *maps, tree["motion"], predictor, tree["learned_from"])


def rewards_at(path: Path, xy: np.ndarray) -> np.ndarray:
    """The reward, always negative, of entering each of a task's waypoints.

    A demonstrated lane may be narrower than the waypoints' spacing. So each waypoint gets the best
    reward among the cells that it is nearest to, and the worst of all where it is off the grid.
    """
    model = RewardModel.load(Path(path))
    grid, costs = model.grid, -model.cautious_rewards
    if len(grid.shape) != 2:
        raise InputError(f"{path}: a task needs a 2D reward, and this one is 3D")
    found = np.where(grid.holds(xy), costs[grid.cells(xy)], costs.max())
    waypoints = KDTree(xy)
    spacing = np.median(waypoints.query(xy, k=2)[0][:, 1])
    gaps, nearest = waypoints.query(grid.centres(np.arange(grid.size)))
    close = gaps < spacing
    if not close.any() and not grid.holds(xy).any():
        raise InputError(f"{path}: the demonstrations are off this map; use metres in its frame")
    np.minimum.at(found, nearest[close], costs[close])
    return -found
