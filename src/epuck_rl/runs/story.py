"""What a report tells of one run, as plain data that the run's folder and its bag carry."""

import io
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl import archive
from epuck_rl.errors import InputError
from epuck_rl.runs.atlas import Atlas

STORY_FILE = "story.npz"
STORY_VERSION = 1


@dataclass
class Story:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    atlas: Atlas | None = None
    changes: list[int] = field(default_factory=list)
    """The episodes after which the task changes."""
    optimum: list[float] = field(default_factory=list)
    """The best expected return at first and after each change, where the model is known."""
    start: tuple[float, ...] | None = None
    """The first pose of a robot that has no estimator, by which its odometry is laid on the map."""

    # A bag carries only what is known at the start, which the rest is not.
    sizes: dict[str, int] = field(default_factory=dict)
    """Of the checkpoint and the bag's files. If they differ, the run has gone on since."""
    episodes: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns with an entry for each episode."""
    states: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns with an entry for each state: value, policy and visits."""
    route: np.ndarray | None = None
    """The points that the policy passes from the start, if it never slips."""
    fleet: dict[str, Any] = field(default_factory=dict)
    """A warehouse's robots, stations, attempts and beliefs; see report/warehouse.py."""
    seconds: np.ndarray | None = None
    poses: np.ndarray | None = None
    """For a run without a bag: x, y and heading at each of `seconds`, of each robot."""

    def save(self, path: Path) -> None:
        tree = vars(self) | {"atlas": self.atlas and self.atlas.tree()}
        archive.save(path, "story", STORY_VERSION, tree)

    def as_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, STORY_FILE))
            return path.read_bytes()

    @classmethod
    def load(cls, source: Path | bytes) -> "Story":
        file: Any = source if isinstance(source, Path) else io.BytesIO(source)
        tree = archive.load(file, "story", STORY_VERSION)
        try:
            return replace(cls(**tree), atlas=tree["atlas"] and Atlas.from_tree(tree["atlas"]))
        except (KeyError, TypeError):
            raise InputError(f"{file}: damaged, or not a story") from None

    @property
    def returns(self) -> np.ndarray:
        return self.episodes.get("return", np.zeros(0))

    @property
    def last_episode(self) -> int:
        return max(len(self.returns) - 1, 0)
