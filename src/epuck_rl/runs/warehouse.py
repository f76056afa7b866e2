"""A warehouse: a fleet, its stations and their jobs."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from epuck_rl.bandits.catalogue import BANDITS
from epuck_rl.errors import InputError
from epuck_rl.fleet.allocator import Allocator
from epuck_rl.fleet.chances import Known
from epuck_rl.fleet.couriers import Couriers
from epuck_rl.fleet.floor import Floor
from epuck_rl.fleet.jobs import generated_jobs, read_jobs
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import Job
from epuck_rl.fleet.policies import make_policy
from epuck_rl.fleet.results import attempt_columns, summarise
from epuck_rl.fleet.simulation import Hops, Simulation, Wheels
from epuck_rl.fleet.stations import Stations, Truth
from epuck_rl.fleet.task_file import WarehouseFile
from epuck_rl.fleet.traffic import Traffic
from epuck_rl.fleet.warehouse import Warehouse
from epuck_rl.runs.atlas import Atlas, Mark
from epuck_rl.runs.experiment import Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.story import Story
from epuck_rl.settings import plain_key
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.world.poses import Pose
from epuck_rl.world.scene import naming
from epuck_rl.world.source import TaskSource

USUAL_JOBS = 40
COMMIT_SECONDS = 0.5
REPLAY_POSES = 40_000
HOPS_PER_LEASE = 15  # at the least, since robots that hop speak only once a hop


class WarehouseExperiment(RobotExperiment):
    """`--steps` stops `train` after so many hops, or with `--physics` so many ticks."""

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        given = self.settings
        self.robot = self.robot.changed(light=None)  # there are no lamps, and each topic costs
        rule = BANDITS.get(plain_key(given.allocator))
        self.check_overrides(WarehouseFile, SimulatorSettings, *([rule] if rule else []))
        self.options = self.overrides_for(rule) if rule else {}
        for name in ("start", "goal", "episodes", "policy", "from_bag"):
            if getattr(given, name):
                raise InputError(f"{name}: a warehouse has none; it takes --robots and --jobs")
        if given.learner != "default":
            raise InputError("learner: a warehouse has none; it takes --allocator")
        # The task's own counts are the defaults of the options.
        counts = {key: source.body[key] for key in ("robots", "jobs") if key in source.body}
        with naming(source.name):
            self.settings = RunSettings.from_flat(counts | given.flat())
        body = {key: value for key, value in source.body.items() if key not in counts}
        self.file = WarehouseFile.parse(body | self.overrides_for(WarehouseFile), source.name)
        if self.file.map:
            self.file = self.file.changed(place={"map": self.file.map})
        self._build()

    def _build(self) -> None:
        given, source = self.settings, self._source_of("map")
        with naming(source.name):
            self.scene = self.warehouse = Warehouse(
                self.file, source, self.robot, given.robots, given.seed, given.cell
            )
        self._listed: list[Job] | None = None
        if plain_key(self.file.jobs_from) == "topic":
            self._listed = []
        elif plain_key(self.file.jobs_from) != "generator":
            path = self._source_of("jobs_from").file(self.file.jobs_from)
            self._listed = read_jobs(path, self.warehouse)[: given.jobs]
        usual = USUAL_JOBS if self._listed is None else len(self._listed)
        self.total = usual if self._listed else given.jobs or usual
        """The jobs after which the run ends; 0 if it goes on until it is stopped."""
        self.policy(lambda: 0.0)

    def _source_of(self, key: str) -> TaskSource:
        """A file that an option names is looked for from here, and not from the task's folder."""
        typed = key in self.settings.overrides and key not in self.source.settings
        return dataclasses.replace(self.source, folder=Path.cwd()) if typed else self.source

    def reseeded(self, seed: int) -> "WarehouseExperiment":
        twin = super().reseeded(seed)
        twin._build()
        return twin

    def starts(self) -> dict[str, Pose]:
        return {robot.name: robot.pose for robot in self.warehouse.robots}

    def pace(self, robot: str) -> float:
        return next(entry.pace for entry in self.warehouse.robots if entry.name == robot)

    def nodes(self) -> list[str]:
        stations = ["stations"] if self.file.outcomes == "draw" else []
        on_board = self.robot_nodes("state_estimator", "pilot")
        return ["foreman", "allocator", "traffic", *stations, *on_board]

    def jobs(self) -> Iterator[Job]:
        if self._listed is None:
            return generated_jobs(self.warehouse, self.total)
        return iter(self._listed)

    def policy(self, clock: Callable[[], float]) -> Any:
        oracle = None
        if plain_key(self.settings.allocator) == "oracle" and self.file.outcomes == "draw":
            truth = Truth(self.warehouse)
            oracle = Known(lambda stations, robots: truth.chances(stations, robots, clock()))
        return make_policy(self.settings.allocator, self.warehouse, self.options, oracle)

    def allocator(self, journal: Journal, floor: Floor) -> Allocator:
        policy = self.policy(lambda: allocator.now)
        allocator: Allocator = Allocator(self.warehouse, floor, policy, journal, self.jobs())
        return allocator

    def couriers(self, floor: Floor) -> Couriers:
        warehouse = self.warehouse
        cells, patience = [robot.cell for robot in warehouse.robots], warehouse.file.stall / 6
        return Couriers(warehouse, Traffic(floor, cells, warehouse.seed, patience))

    def simulate(self, journal: Journal) -> Simulation:
        """Every part of the warehouse in one object, to be stepped without ROS."""
        if self.file.outcomes == "topic" or self._listed == []:
            raise InputError("jobs or outcomes from a topic need ROS; use `epuck-rl run`")
        warehouse, floor = self.warehouse, Floor(self.warehouse.place)
        wheels: Wheels
        if self.settings.physics:
            from epuck_rl.runs.warehouse_bodies import Bodies

            wheels = Bodies(couriers := self.couriers(floor), self.simulator())
        else:
            lease = max(self.file.lease, HOPS_PER_LEASE * warehouse.cell_seconds)
            warehouse.file = self.file.model_copy(update={"lease": lease})
            wheels = Hops(couriers := self.couriers(floor))
        allocator = self.allocator(journal, floor)
        return Simulation(allocator, couriers, Stations(warehouse, journal), wheels)

    def rehearse(self) -> None:
        """Compile all that the allocator and traffic need, so that no robot waits for it."""
        floor = Floor(self.warehouse.place)
        self.couriers(floor).step(0.0)
        floor.distances(0)
        policy = make_policy("default", self.warehouse, {}, None)
        policy.learn(station := next(iter(self.warehouse.stations)), "robot", True)
        policy.chances.scores([station], ["robot"])

    def train(self, folder: RunFolder | None, progress: Progress) -> Summary:
        with closing(Journal(folder.path if folder else None)) as journal:
            simulation = self.simulate(journal)
            with closing(simulation.wheels):
                replay = self._work(simulation, journal, progress)
            if folder and replay:
                seconds, poses = map(np.array, zip(*replay, strict=True))
                folder.save_checkpoint({"seconds": seconds, "poses": poses.astype(np.float32)})
            return self.summary(journal)

    def _work(
        self, simulation: Simulation, journal: Journal, progress: Progress
    ) -> list[tuple[float, np.ndarray]]:
        """Step to the end, and return the first poses for a replay."""
        allocator, wheels, couriers = simulation.allocator, simulation.wheels, simulation.couriers
        collisions, couriers.stalls = journal.noted("collisions") or 0, journal.noted("stalls", 0)
        steps, due = round(allocator.now / wheels.seconds), 0.0
        replay: list[tuple[float, np.ndarray]] = []
        stride = max(round(self.warehouse.cell_seconds / wheels.seconds / 2), 1)
        while True:
            over = allocator.finished or steps >= (self.settings.steps or np.inf)
            if over or time.monotonic() > due:
                allocator.commit()
                journal.note("collisions", collisions + wheels.collisions)
                journal.note("stalls", couriers.stalls)
                progress(allocator.backlog.delivered, self.total)
                due = time.monotonic() + COMMIT_SECONDS
            if over:
                return replay
            simulation.step()
            steps += 1
            if steps % stride == 0 and (len(replay) + 1) * len(couriers.all) < REPLAY_POSES:
                replay.append((simulation.now, wheels.poses()))

    def summary(self, journal: Journal) -> Summary:
        warehouse = self.warehouse
        head = {"task": warehouse.name, "allocator": self.settings.allocator}
        size = {"robots": len(warehouse.robots), "stations": len(warehouse.stations)}
        return head | size | summarise(journal, warehouse)

    def tell(self, story: Story, folder: RunFolder | None) -> None:
        warehouse, place = self.warehouse, self.warehouse.place
        points = place.xy[list(warehouse.stations.values())].tolist()
        marks = [Mark(x, y, name) for (x, y), name in zip(points, warehouse.stations, strict=True)]
        story.atlas = Atlas.of_place(place, self.robot.radius, marks)
        if folder:
            with closing(Journal(folder.path)) as journal:
                story.fleet = attempt_columns(journal, warehouse, self.policy(lambda: 0.0))
            if replay := folder.load_checkpoint():
                story.seconds, story.poses = replay["seconds"], replay["poses"]

    def describe(self, summary: Summary, folder: RunFolder) -> str:
        lines = [
            "{delivered:,} of {jobs:,} jobs delivered by {robots:,} robots in "
            "{robot_seconds:,.0f} s of robot time: {jobs_per_hour:,.0f} an hour".format(**summary),
            ", ".join(
                f"{summary[name]:,} {name.replace('_', ' ')}"
                for name in ("failed_attempts", "lost", "duplicated", "collisions", "stalls")
                if summary[name] is not None
            ),
        ]
        if "waiting_seconds" in summary:
            lines.append(
                f"A robot waited {summary['waiting_seconds']:.1f} s for the arm on average"
            )
        for job, why in list(summary["blocked_jobs"].items())[:1]:
            lines.append(f"{summary['blocked']:,} blocked, such as {job}: {why}")
        return "\n".join(lines)
