"""The `allocator` node: robots, jobs and outcomes in; assignments out. It can run alone."""

from epuck_rl.fleet import messages
from epuck_rl.fleet.floor import Floor
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.fleet_base import FleetNode
from epuck_rl.nodes.parameters import expose
from epuck_rl.runs.warehouse import WarehouseExperiment

TALLY_SECONDS = 2.0


class AllocatorNode(FleetNode):
    own_process = True  # it runs users' code, and waits for the disk

    def __init__(self, run: Run[WarehouseExperiment], address: str) -> None:
        super().__init__(run, address)
        self.experiment.rehearse()
        self.allocator = self.experiment.allocator(self.journal, Floor(self.experiment.scene.place))
        self.now = self.tally_due = self.allocator.now
        self.offer(messages.Assignment, messages.Preparation, messages.Tally)
        asked = (messages.Job, messages.Override, messages.JobOutcome)
        self.accept(self.allocator.receive, messages.RobotStatus, messages.Closures, *asked)
        expose(self, self.settings, ("allocator", "jobs"))
        expose(self, self.experiment.file, ("lease", "attempts"))

    def step(self) -> None:
        allocator, backlog, total = self.allocator, self.allocator.backlog, self.experiment.total
        allocator.step(self.now)
        self.journal.commit()
        self.send(allocator.outbox)
        if self.now >= self.tally_due:
            self.tally_due = self.now + TALLY_SECONDS
            finished = allocator.finished and len(backlog.entries) >= total > 0
            if finished:
                allocator.commit()
            counts = (len(backlog.entries), backlog.delivered, len(allocator.blocked()))
            self.send([messages.Tally(0, *counts, finished)])
            if self.run.nodes == [self.address]:
                self.run.progress(backlog.delivered, max(total, len(backlog.entries)))
                if finished:
                    self.run.finish(self.experiment.summary(self.journal))

    def close(self) -> None:
        self.journal.commit()
        super().close()
