"""The `stations` node: simulated arms, which draw each handover's outcome."""

from epuck_rl.fleet.messages import Assignment, JobOutcome, Preparation
from epuck_rl.fleet.stations import Stations
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.fleet_base import FleetNode
from epuck_rl.runs.warehouse import WarehouseExperiment


class StationsNode(FleetNode):
    def __init__(self, run: Run[WarehouseExperiment], address: str) -> None:
        super().__init__(run, address)
        self.stations = Stations(self.experiment.warehouse, self.journal)
        self.offer(JobOutcome)
        self.accept(self.stations.receive, Assignment, Preparation)

    def step(self) -> None:
        self.stations.step(self.now)
        self.journal.commit()
        self.send(self.stations.outbox)
