"""The `exercise` node: drives a robot for `calibrate` and `doctor --drive`."""

from epuck_rl.errors import InputError
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.graph import Graph
from epuck_rl.nodes.live_sensors import LiveSensors
from epuck_rl.nodes.messages import RELIABLE
from epuck_rl.nodes.robot_topics import Commander
from epuck_rl.robot.driver import STOP
from epuck_rl.robot.estimator import compile_for
from epuck_rl.robot.exercise import Exercise
from epuck_rl.runs.robots import RobotExperiment, load_robot_experiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.simulators.backends import check_backend


class ExerciseNode(RunNode[RobotExperiment]):
    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        scene, robot = self.experiment.scene, self.experiment.robot
        self.exercise = Exercise(scene, self.experiment.starts()[self.robot_name])
        compile_for(scene)
        self.sensors = LiveSensors(self, True, self._moved)
        self.commander = Commander(self, robot, robot.cmd_vel_topic, RELIABLE)

    def close(self) -> None:
        self.commander.close()

    def _moved(self, seconds: float) -> None:
        exercise, sensors = self.exercise, self.sensors
        sensors.timeline.feed(exercise.estimator, sensors.reader.light, exercise.trusted)
        may_move = self.commander.ready() and not sensors.timeline.silent
        self.commander.send(
            sensors.stamp, *(exercise.step(sensors.timeline, seconds) if may_move else STOP)
        )
        if exercise.over:
            self.run.finish({"exercise": exercise})


def exercise_robot(settings: RunSettings) -> Exercise:
    """Drive a real robot, unless the settings name a simulator, and return what that showed."""
    backend = settings.backend if "backend" in settings.model_fields_set else "robot"
    experiment = load_robot_experiment(settings.changed(backend=backend, paced=True))
    if experiment.scene.start is None or len(experiment.starts()) > 1:
        raise InputError("start: say where the one robot stands, with --start X,Y")
    check_backend(backend, experiment.robot, settings.world)
    with Graph() as graph:
        graph.join(experiment, ["exercise"] if backend == "robot" else ["exercise", "simulator"])
        return graph.run(None, lambda done, total: None)["exercise"]
