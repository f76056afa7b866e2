"""A task together with the settings of one run of it: what every command starts from."""

import copy
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from epuck_rl.errors import InputError, UnknownSetting, suggestion
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Settings
from epuck_rl.world.source import TaskSource, find_task

if TYPE_CHECKING:
    from epuck_rl.runs.folder import RunFolder
    from epuck_rl.runs.story import Story

E = TypeVar("E", bound="Experiment")
Summary = dict[str, Any]
Progress = Callable[[int, int], None]

KINDS = {
    "learning": "epuck_rl.runs.learning:LearningExperiment",
    "gymnasium": "epuck_rl.runs.gym_task:GymExperiment",
    "warehouse": "epuck_rl.runs.warehouse:WarehouseExperiment",
    "bandit": "epuck_rl.runs.testbed:TestbedExperiment",
    "braitenberg": "epuck_rl.runs.braitenberg:BraitenbergExperiment",
}


class Experiment(ABC):
    """One kind of task. The constructor checks all input, so that errors come before any folder."""

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        self.source = source
        self.settings = RunSettings.from_flat(source.settings | settings.flat())

    @abstractmethod
    def train(self, folder: "RunFolder | None", progress: Progress) -> Summary:
        """Run without ROS. With a folder, keep a checkpoint there, and go on from one it has."""

    @abstractmethod
    def describe(self, summary: Summary, folder: "RunFolder") -> str:
        """The result, for the terminal."""

    def check_runnable(self) -> None:  # noqa: B027
        """Refuse what is a fine world to look at or to solve, but cannot be run."""

    def tell(self, story: "Story", folder: "RunFolder | None") -> None:  # noqa: B027
        """Add to what the report shows. There is no folder at the start of a run."""

    def nodes(self) -> list[str]:
        """The nodes that run this on ROS, as `name` or `namespace/name`. The first ends the run."""
        raise InputError(f"{self.source.name} has no robot to run; use `epuck-rl train`")

    def reseeded(self: E, seed: int) -> E:
        """The same experiment with another seed, without building its world again."""
        twin = copy.copy(self)
        twin.settings = self.settings.model_copy(update={"seed": seed})
        return twin

    def overrides_for(self, group: type[Settings]) -> dict[str, Any]:
        return {k: v for k, v in self.settings.overrides.items() if k in group.model_fields}

    def check_overrides(self, *groups: type[Settings]) -> None:
        """Refuse a setting that nothing reads, or drop it if the task only suggested it."""
        known = [name for group in groups for name in group.model_fields]
        overrides = self.settings.overrides
        for key, value in overrides.items():
            if key not in known and (key, value) not in self.source.settings.items():
                raise UnknownSetting(key, [*known, *RunSettings.model_fields])
        used = {key: value for key, value in overrides.items() if key in known}
        self.settings = self.settings.model_copy(update={"overrides": used})


def load_experiment(settings: RunSettings, source: TaskSource | None = None) -> Experiment:
    source = source or find_task(settings.task)
    if source.is_bare_map and (settings.robots or settings.jobs):
        source.kind = "warehouse"
    if source.kind not in KINDS:
        raise InputError(f"{settings.task}: kind: {suggestion(source.kind, KINDS)}")
    return pkgutil.resolve_name(KINDS[source.kind])(settings, source)
