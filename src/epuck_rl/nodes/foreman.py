"""The `foreman` node leads a warehouse's run, so that any other node may die and come back."""

from std_msgs.msg import Int32

from epuck_rl.fleet.messages import TOPICS, Report, Tally
from epuck_rl.nodes.base import Run
from epuck_rl.nodes.fleet_base import NEWS, FleetNode
from epuck_rl.nodes.messages import LATEST
from epuck_rl.runs.warehouse import WarehouseExperiment


class ForemanNode(FleetNode):
    def __init__(self, run: Run[WarehouseExperiment], address: str) -> None:
        super().__init__(run, address)
        self.collisions_before = self.journal.noted("collisions") or 0
        self.accept(self._tally, Tally)
        self.listen_for_records(Report, TOPICS[Report], self._show, NEWS)
        self.listen(Int32, "collisions", self._count, LATEST)

    def expects_ticks(self) -> bool:
        return True

    def _count(self, collisions: Int32) -> None:
        self.journal.note("collisions", self.collisions_before + collisions.data)

    def _show(self, report: Report) -> None:
        if report.state == "stalled":
            self.journal.note("stalls", self.journal.noted("stalls", 0) + 1)
        if report.state not in ("accepted", "rejected", "unblocked"):
            text = f"{report.subject} is {report.state}: {report.why}"
            self.get_logger().warning(text, throttle_duration_sec=1)

    def _tally(self, tally: Tally) -> None:
        self.run.progress(tally.delivered, max(self.experiment.total, tally.jobs))
        if tally.finished:
            self.run.finish(self.experiment.summary(self.journal))
