"""What every experiment with robots in a place has in common."""

from typing import Any, TypeVar

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.runs.experiment import Experiment, load_experiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Settings, plain_key
from epuck_rl.simulators.backends import check_backend, make_simulator
from epuck_rl.simulators.base import Simulator, SimulatorSettings
from epuck_rl.world.poses import Pose
from epuck_rl.world.profiles import load_profile
from epuck_rl.world.scene import Scene
from epuck_rl.world.source import TaskSource

S = TypeVar("S", bound=Settings)


class RobotExperiment(Experiment):
    """A subclass sets `scene` in its constructor."""

    scene: Scene
    takes_turns = False
    """Whether, in lock-step, time stands still between one request's outcome and the next."""

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        self.robot = load_profile(self.settings.robot, source.file)
        self.simulation = SimulatorSettings.parse(self.overrides_for(SimulatorSettings))

    @property
    def lock_step(self) -> bool:
        return self.settings.backend != "robot" and not self.settings.paced

    @property
    def needs_light(self) -> bool:
        """Whether the nodes wait for the light sensors."""
        return bool(len(self.scene.lamps) and self.robot.light)

    def starts(self) -> dict[str, Pose]:
        """Where each robot stands at first, by its namespace within the run's."""
        return {"": self.scene.draw_start(randomness.stream(self.settings.seed, "start"))}

    def pace(self, robot: str) -> float:
        """The share of the usual speed at which this robot drives."""
        return 1.0

    def simulator(self) -> Simulator:
        given = self.settings
        starts = self.starts()
        world = (self.scene, list(starts.values()), self.simulation, given.seed, given.world)
        namespaces = [f"{given.namespace}/{name}" for name in starts]
        return make_simulator(given.backend, *world, given.gui, namespaces)

    def check_runnable(self) -> None:
        check_backend(self.settings.backend, self.robot, self.settings.world)

    def robot_nodes(self, *on_board: str) -> list[str]:
        """What moves the robots, these nodes for each robot, and the run's observers."""
        given = self.settings
        return [
            *([] if given.backend == "robot" else ["simulator"]),
            *(f"{robot}/{name}".lstrip("/") for robot in self.starts() for name in on_board),
            "viewer",
            *(["recorder"] if given.record else []),
        ]

    def task_file(self, kind: type[S]) -> S:
        """The task's file, with what the options and `--set` change in it."""
        given = self.settings
        body: dict[str, Any] = self.source.body | self.overrides_for(kind)
        if given.start:
            if len(given.start) not in (2, 3):
                raise InputError("start: expected X,Y or X,Y,DEGREES")
            body["start"] = given.start[:2]
            if len(given.start) == 3:
                body["facing"] = given.start[2]
        if given.goal:
            body["goal"] = given.goal
        if given.cell and isinstance(body.get("place"), dict):
            place = {plain_key(key): value for key, value in body["place"].items()}
            body["place"] = place | {"cell": given.cell}
        return kind.parse(body, self.source.name)


def load_robot_experiment(settings: RunSettings) -> RobotExperiment:
    experiment = load_experiment(settings)
    if not isinstance(experiment, RobotExperiment):
        raise InputError(f"{experiment.source.name} has no robot")
    return experiment
