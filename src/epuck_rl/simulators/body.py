"""One simulated robot with its estimator and pilot, wired together without ROS."""

from collections.abc import Callable
from typing import Any, TypeVar

from epuck_rl.records import Observation, Outcome, Request
from epuck_rl.robot.driver import STOP
from epuck_rl.robot.estimator import Estimator
from epuck_rl.robot.pilot import Pilot
from epuck_rl.robot.referee import Exchange
from epuck_rl.simulators.base import Simulator
from epuck_rl.simulators.scoring import Scorer

T = TypeVar("T")


def answer_all(exchange: Exchange[T], carry_out: Callable[[Request], Observation]) -> T:
    """Answer each request of an exchange, and return its result."""
    try:
        request = next(exchange)
        while True:
            request = exchange.send(carry_out(request))
    except StopIteration as end:
        return end.value


class Body:
    def __init__(self, simulator: Simulator, seed: int) -> None:
        self.simulator, self.scorer = simulator, Scorer(simulator)
        self.estimator = Estimator(simulator.scene, simulator.poses[0].tolist())
        self.pilot = Pilot(simulator.scene, seed)

    @property
    def parts(self) -> dict[str, Any]:
        """What a checkpoint holds of a body, under the same names as in a run over ROS."""
        on_board = {"state_estimator": self.estimator, "pilot": self.pilot}
        return on_board | {"simulator": self.simulator, "score": self.scorer}

    def run(self, exchange: Exchange[T]) -> T:
        return answer_all(exchange, self.carry_out)

    def carry_out(self, request: Request) -> Observation:
        """The same ticks, in the same order, as the nodes go through in lock-step."""
        simulator, estimator = self.simulator, self.estimator
        if request.kind == "act":
            self.scorer.check(request.state, simulator.poses[0].tolist())
        if request.kind == "teleport":
            estimator.place_at(request.pose)
            simulator.teleport(0, request.pose)
        self.pilot.begin(request)
        command, status = STOP, None
        ranges, light, period = (
            simulator.ranges[0],
            simulator.light[0],
            simulator.scene.robot.period,
        )
        commands, odometry = simulator.commands[0], simulator.odometry[0]
        while not status:
            commands[0], commands[1] = command
            simulator.step()
            estimator.update(odometry.tolist(), ranges, light)
            ahead, doubt = estimator.room_ahead, estimator.doubt
            command, status = self.pilot.step(estimator.pose, ahead, period, doubt)
        return estimator.observe(Outcome(simulator.stamp, request.number, status))
