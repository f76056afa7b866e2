"""The settings of the `irl` commands and of the `irl` node."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from epuck_rl.inverse.fitting import FitSettings
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Listed, Settings, plain_key

Point = Listed[Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]]


class BagSettings(Settings):
    topic: str = ""
    """The topic of poses; by default a localised pose such as mdp/pose, or else the odometry."""
    pause: float | None = Field(None, gt=0)
    """In a bag, a rest of this many seconds begins a new demonstration. A teleport always does."""
    origin: Listed[tuple[float, float, float]] | None = None
    """X,Y,DEGREES of each bag's first pose on the map, which turns odometry into the map frame."""


class FitRun(FitSettings, BagSettings):
    holdout: float = Field(0.2, ge=0, le=0.9)
    """The share of the demonstrations, taken from the end, on which a first fit is scored."""
    task: str | None = None
    """Learn a reward for each state of this task's MDP, and not on a grid."""
    out: Path | None = None
    """The model's folder; by default a new one under runs/."""
    overrides: dict[str, Any] = Field(default_factory=dict)
    """Settings of the task, such as its start or its robot."""

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> "FitRun":
        """With a task, names that are not a fit's own become `overrides`."""
        flat = {plain_key(key): value for key, value in values.items()}
        own = {key: flat.pop(key) for key in list(flat) if key in cls.model_fields}
        return cls.parse(own | ({"overrides": flat} if own.get("task") else flat))

    @model_validator(mode="after")
    def _a_task_has_its_own_states(self) -> "FitRun":
        if self.task and (self.grid or self.bounds or self.pause or self.method != "exact"):
            raise ValueError("a task has its own states; leave out grid, bounds, pause and method")
        return self


class PredictRun(BagSettings):
    seen: float = Field(0.5, gt=0, le=1)
    """The share of each path's length that the predictor is shown."""
    out: Path | None = None
    """A folder for the predictions and their report."""


class Ends(Settings):
    start: Point | None = None
    """X,Y or X,Y,Z of the path's start, in the demonstrations' units."""
    goal: Point | None = None
    """X,Y or X,Y,Z of the path's goal."""


class PlanRun(Ends):
    out: Path | None = None
    """A folder for path.csv and path.json."""


class LiveSettings(Ends):
    topic: str = "odom"
    """The Odometry, PoseStamped, PoseWithCovarianceStamped or PointStamped topic to follow."""
    pause: float = Field(2.0, gt=0)
    """A rest of this many seconds begins a new movement."""
    namespace: str = RunSettings.model_fields["namespace"]  # type: ignore[assignment]
    frame: str = ""
    """The frame of the demonstrations; by default that of the poses, or map before any come."""
