"""A Braitenberg vehicle in a place with lamps, for episodes of a fixed time."""

import time
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.robot.braitenberg import Vehicle, VehicleSettings
from epuck_rl.robot.driver import Command
from epuck_rl.runs.experiment import Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.history import limits
from epuck_rl.runs.mdp_training import CHECKPOINT_SECONDS
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.scoring import Scorer
from epuck_rl.world import task_file
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import Scene, naming
from epuck_rl.world.source import TaskSource

if TYPE_CHECKING:
    from epuck_rl.runs.story import Story

TRACK_POINTS, TICKS_PER_POINT = 20_000, 4


class VehicleFile(task_file.Scene):
    seconds: float = Field(90.0, gt=0, le=1e6)
    """How long an episode lasts, in the robot's time."""


class BraitenbergExperiment(RobotExperiment):
    takes_turns = True

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        self.check_overrides(VehicleFile, SimulatorSettings, VehicleSettings)
        self.wiring = VehicleSettings.parse(self.overrides_for(VehicleSettings))
        self.file = self.task_file(VehicleFile)
        with naming(source.name):
            if not self.file.lamps:
                raise InputError("lamps: missing, though a vehicle steers by light")
            self.scene = Scene(self.file, source, self.robot)

    def check_runnable(self) -> None:
        if self.settings.learner != "default":
            raise InputError("learner: a vehicle is wired and learns nothing; see light_preference")
        if self.settings.steps:
            raise InputError("steps: a vehicle takes none; give --episodes, or --set seconds=N")
        Vehicle(self.robot, self.wiring)

    def nodes(self) -> list[str]:
        return ["braitenberg", *self.robot_nodes()]

    def train(self, folder: RunFolder | None, progress: Progress) -> Summary:
        saved = (folder and folder.load_checkpoint()) or {}
        outings, simulator = Outings(self, saved), self.simulator()
        parts: dict[str, Any] = {"simulator": simulator, "score": Scorer(simulator)}
        for name in parts.keys() & saved.keys():
            parts[name].load_state_dict(saved[name])
        track, saved_at = list(saved.get("track", [])), time.monotonic()
        ranges, light, commands = simulator.ranges[0], simulator.light[0], simulator.commands[0]
        try:
            while not outings.finished:
                if start := outings.begin():
                    simulator.teleport(0, start)
                while not outings.over:
                    simulator.step()
                    commands[0], commands[1] = outings.step(ranges, light, self.robot.period)
                    if len(track) < TRACK_POINTS and not simulator.ticks % TICKS_PER_POINT:
                        track.append([simulator.stamp / 1e9, *simulator.poses[0].tolist()])
                commands[:] = 0
                outings.end()
                progress(*outings.progress)
                if outings.finished or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    body = {name: part.state_dict() for name, part in parts.items()}
                    outings.save(folder, body | {"track": np.reshape(track, (-1, 4))})
                    saved_at = time.monotonic()
        finally:
            simulator.close()
        return outings.summary()

    def describe(self, summary: Summary, folder: RunFolder) -> str:
        low, high = summary["light_range"]
        collisions = (
            "" if summary["collisions"] is None else f", {summary['collisions']} collisions"
        )
        return (
            f"Vehicle {summary['vehicle']}: {summary['episodes']:,} episodes; "
            f"{summary['robot_seconds']:,.0f} s of robot time in {summary['wall_seconds']:.1f} s"
            f"{collisions}\n"
            f"The light was between {low:g} and {high:g} for "
            f"{summary['greedy_return']:.0f}% of the time, "
            f"and {np.mean(summary['last_light']):.2f} on average when an episode ended"
        )

    def tell(self, story: "Story", folder: RunFolder | None) -> None:
        from epuck_rl.runs.atlas import Atlas

        story.atlas, story.start = Atlas.of_scene(self.scene), self.starts()[""]
        track = ((folder and folder.load_checkpoint()) or {}).get("track", ())
        if len(track):
            story.seconds, story.poses = track[:, 0], track[:, None, 1:]


class Outings:
    """A vehicle's episodes: `begin`, `step` until it is `over`, and `end`, until `finished`.

    A return is the percentage of an episode that was spent in vehicle 4's range of light.
    """

    def __init__(self, experiment: BraitenbergExperiment, checkpoint: dict[str, Any]) -> None:
        self.experiment, self.checkpoint = experiment, checkpoint
        self.vehicle = Vehicle(experiment.robot, experiment.wiring)
        self.stream = checkpoint.get("stream", randomness.stream(experiment.settings.seed, "start"))
        self.log = [tuple(row) for row in checkpoint.get("log", [])]
        """Each episode's return, last brightness, robot seconds and wall seconds."""
        self.elapsed = self.content = self.began = 0.0

    @property
    def progress(self) -> tuple[int, int]:
        return len(self.log), limits(self.experiment.settings)[0]

    @property
    def finished(self) -> bool:
        done, total = self.progress
        return done >= total

    @property
    def over(self) -> bool:
        return self.elapsed >= self.experiment.file.seconds

    def begin(self) -> Pose | None:
        """Where to put the robot, if anywhere: having no map, it cannot drive there."""
        experiment = self.experiment
        self.elapsed, self.content, self.began = 0.0, 0.0, time.monotonic()
        self.vehicle.forget()
        start = experiment.scene.draw_start(self.stream)
        return start if experiment.lock_step and experiment.settings.home == "teleport" else None

    def step(self, ranges: np.ndarray, light: np.ndarray, seconds: float) -> Command:
        command = self.vehicle.step(ranges, light)
        self.elapsed += seconds
        self.content += seconds * self.vehicle.content
        return command

    def end(self) -> None:
        times = (self.elapsed, time.monotonic() - self.began)
        self.log.append((100 * self.content / self.elapsed, self.vehicle.brightest, *times))

    def save(self, folder: RunFolder | None, body: dict[str, Any]) -> None:
        """Take a checkpoint, between episodes. `body` has the state of the simulator."""
        self.checkpoint = body | {"stream": self.stream, "log": np.array(self.log)}
        if folder:
            folder.save_checkpoint(self.checkpoint)

    def summary(self) -> Summary:
        """As of the last checkpoint. Only a simulator can count collisions."""
        returns, last_light, robot_seconds, wall_seconds = np.transpose(self.log)
        wiring = self.vehicle.settings
        return {
            "task": self.experiment.source.name,
            "vehicle": wiring.vehicle,
            "light_range": [wiring.low, wiring.high],
            "episodes": len(returns),
            "returns": returns.tolist(),
            "greedy_return": float(returns.mean()),
            "last_light": last_light.tolist(),
            "robot_seconds": float(robot_seconds.sum()),
            "wall_seconds": float(wall_seconds.sum()),
            "collisions": self.checkpoint.get("score", {}).get("collisions", [None])[0],
        }
