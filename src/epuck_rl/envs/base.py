"""What the single and the vector environment share."""

import pkgutil
from functools import cached_property
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from epuck_rl.envs.copies import BEGIN, Copies, ModelCopies, SimulatedCopies
from epuck_rl.envs.picture import Picture
from epuck_rl.errors import InputError
from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.learning import LearningExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Settings, Word
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.world.source import find_task
from epuck_rl.world.task_file import TaskFile

MAX_COPIES = {"model": 1_000_000, "embedded": 1024, "gazebo": 16, "live": 1}
METADATA = {"render_modes": ["rgb_array"], "render_fps": 4}
LIVE_SETTINGS = ("speed", "namespace", "network", "pose_topic", "out")
RUN_SETTINGS = (
    *("task", "robot", "start", "goal", "cell", "physics", "home"),
    *("backend", "gui", "world", "paced", *LIVE_SETTINGS),
)
"""The other settings of a run concern its learner, which is now the caller."""


class EnvSettings(Settings):
    observation: Word[Literal["state", "sensors"]] = "state"
    """The number of the state, or the vector of raw readings."""
    render_mode: Literal["rgb_array"] | None = None
    """Whether `render` returns a picture."""
    ros: bool = False
    """Drive the robot through ROS topics. Webots and real robots always are."""


class TaskEnvironment:
    """`given` holds EnvSettings, RUN_SETTINGS, and settings of the task or its simulator."""

    def __init__(self, count: int, given: dict[str, Any]) -> None:
        own = {key: given.pop(key) for key in EnvSettings.model_fields if key in given}
        self.settings = EnvSettings.parse(own)
        self.render_mode: str | None = self.settings.render_mode
        self.sensing = self.settings.observation == "sensors"
        self.copies = self._copies_of(_experiment(given, self.sensing), count)
        self.task = self.copies.task
        self._masks, self._begun = self.task.legal.view(np.int8), False

    def spaces(self) -> tuple[spaces.Space, spaces.Space]:
        """One copy's observations and actions."""
        readings = spaces.Box(0, 1, self.copies.sensors.shape[1:], np.float32)
        states = spaces.Discrete(self.task.states)
        return readings if self.sensing else states, spaces.Discrete(len(self.task.actions))

    @cached_property
    def picture(self) -> Picture:
        return Picture(Atlas.of_task(self.task))

    def frame(self, number: int) -> np.ndarray:
        return self.picture.frame(self.copies.pose(number), int(self.copies.episodes[number]))

    def begin(self, seed: int | None, random: np.random.Generator) -> None:
        """Start an episode in every copy. A seed starts the whole task over."""
        if seed is not None or not self._begun:
            self.copies.restart(int(random.integers(2**62)) if seed is None else seed)
            self._begun = True
        self.copies.step(np.full(self.copies.count, BEGIN))

    def _copies_of(self, experiment: LearningExperiment, count: int) -> Copies:
        run = experiment.settings
        if self.settings.ros or run.paced or run.backend in ("webots", "robot"):
            kind = "live"
        elif run.backend == "embedded" and not (self.sensing or run.physics):
            kind = "model" if experiment.task.model_known else "embedded"
        else:
            kind = run.backend
        if not 1 <= count <= MAX_COPIES[kind]:
            raise InputError(f"num_envs: from 1 to {MAX_COPIES[kind]:,} here, not {count:,}")
        if kind == "live":
            return pkgutil.resolve_name("epuck_rl.nodes.environment:LiveCopy")(experiment)
        for key in sorted(run.model_fields_set & set(LIVE_SETTINGS)):
            raise InputError(f"{key}: it needs ros=True")
        if kind == "model":
            return ModelCopies(experiment.task, count)
        return SimulatedCopies(experiment, count)


def _experiment(given: dict[str, Any], sensing: bool) -> LearningExperiment:
    for key in sorted(given.keys() & RunSettings.model_fields.keys() - set(RUN_SETTINGS)):
        where = "; give it to reset()" if key == "seed" else ""
        raise InputError(f"an environment has no setting {key!r}{where}")
    if "task" not in given:
        raise InputError("task: missing; give a built-in name, a task file or a map file")
    # No learner runs, but its kind tells the nodes whether the light sensors are needed.
    fixed = {"learner": "dqn" if sensing else "default", "record": "out" in given}
    files = {key: str(given[key]) for key in ("task", "robot") if key in given}
    settings = RunSettings.from_flat(given | fixed | files)
    source = find_task(settings.task)
    if source.kind != "learning":
        raise InputError(f"{source.name} has no states and actions to make an environment of")
    experiment = LearningExperiment(settings, source)
    experiment.check_overrides(TaskFile, SimulatorSettings)
    return experiment
