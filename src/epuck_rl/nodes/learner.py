"""The `learner` node: observations in; requests out. It leads a learning run."""

import array
import math
import shutil
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float64, Float64MultiArray, Int32, MultiArrayDimension
from std_srvs.srv import Trigger

from epuck_rl.errors import EpuckError
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import KEPT, LATEST, RELIABLE
from epuck_rl.nodes.parameters import expose
from epuck_rl.nodes.turns import SNAPSHOTS, read_snapshots
from epuck_rl.records import Episode, Observation, Request, Transition
from epuck_rl.runs.agent import Agent
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.learning import LearningExperiment

PARTS = {"simulator", "state_estimator", "pilot"}
TABLE_SECONDS = 0.5


class LearnerNode(RunNode[LearningExperiment]):
    def __init__(self, run: Run[LearningExperiment], address: str) -> None:
        super().__init__(run, address)
        self.agent = Agent(self.experiment, run.folder)
        if not self.experiment.lock_step:
            self._compile()
        self.script = self._episodes()
        self.asked: Request | None = None
        self.held: Request | None = None
        self.paused = False
        self.outside_reward = self.table_due = 0.0
        self.snapshots: dict[str, Any] = {}

        self.send_request = self.record_sender("mdp/request")
        self.send_transition = self.record_sender("mdp/transition", KEPT)
        self.send_episode = self.record_sender("mdp/episode", KEPT)
        self.action_publisher = self.create_publisher(Int32, "mdp/action", RELIABLE)
        self.table_publisher = self.create_publisher(Float64MultiArray, "mdp/table", LATEST)
        self.prediction_publisher = self.create_publisher(
            Float64MultiArray, "mdp/prediction", LATEST
        )
        self.figures = {
            name: self.create_publisher(Float64, f"mdp/{name}", RELIABLE)
            for name in ("reward", "surprisal", "transition_entropy", "policy_entropy")
        }
        self.listen_for_records(Observation, "mdp/observation", self._observation)
        self.listen(DiagnosticArray, SNAPSHOTS, self._snapshot, KEPT)
        self.listen(Float64, "mdp/outside_reward", self._add_reward, RELIABLE)
        for name, serve in (("pause", self._pause), ("resume", self._resume), ("save", self._save)):
            self.create_service(Trigger, f"~/{name}", partial(_answer, serve))
        expose(self, self.agent.learner.settings, change=self.agent.learner.configure)
        expose(self, self.settings, ("learner", "episodes", "steps", "home", "predict_steps"))

    def start(self) -> None:
        self._go_on(None)

    def expects_ticks(self) -> bool:
        return bool(self.asked)

    def _compile(self) -> None:
        """Have a learner that is thrown away take one step, so that the robot need not wait."""
        trial = self.experiment.learner()
        if not trial.reads_sensors:
            state = int(trial.legal.any(axis=1).argmax())
            trial.learn(state, trial.act(state), 0.0, state, False)
            trial.beliefs()

    def _episodes(self) -> Generator[Request, Any, None]:
        agent = self.agent
        while not agent.finished:
            self.run.progress(*agent.history.progress(self.settings))
            yield from agent.episode(self._tell, self._take_reward)
            self.snapshots = {}
            if PARTS & set(self.run.nodes):
                yield agent.referee.request("checkpoint")
            agent.save(self.snapshots)
            self._tell_episode()
        self.run.progress(*agent.history.progress(self.settings))

    def _go_on(self, answer: Observation | None) -> None:
        self.asked = None
        try:
            self.held = self.script.send(answer)
        except StopIteration:
            self._show_table()
            self.run.finish(self.agent.summary())
        self._ask()

    def _ask(self) -> None:
        if self.held and not self.paused:
            self.asked, self.held = self.held, None
            self.send_request(self.asked)
            if self.asked.kind == "act":
                self.action_publisher.publish(Int32(data=self.asked.action))
            self.agent.learner.rehearse(real_time=not self.experiment.lock_step)

    def _observation(self, seen: Observation) -> None:
        if self.asked and seen.number == self.asked.number:
            self._go_on(seen)

    def _snapshot(self, message: DiagnosticArray) -> None:
        if self.asked and self.asked.kind == "checkpoint":
            self.snapshots |= read_snapshots(message, self.asked)
            if self.snapshots.keys() >= PARTS & set(self.run.nodes):
                self._go_on(None)

    def _add_reward(self, message: Float64) -> None:
        if abs(message.data) <= 1e12:
            self.outside_reward += message.data
        else:
            self.get_logger().warning(f"mdp/outside_reward: {message.data} is no usable reward")

    def _take_reward(self) -> float:
        reward, self.outside_reward = self.outside_reward, 0.0
        return reward

    def _tell(self, step: Transition) -> None:
        self.send_transition(step)
        for name, figure in ({"reward": step.reward} | self.agent.learner.beliefs()).items():
            if name in self.figures:
                self.figures[name].publish(Float64(data=float(figure)))
        if time.monotonic() > self.table_due:
            self._show_table()

    def _tell_episode(self) -> None:
        history = self.agent.history
        row = history.log[history.episodes - 1]
        steps = max(int(row["length"]), 1)
        figures = (row["error"], row["policy_entropy"] / steps, row["surprisal"] / steps)
        known = (float(figure) if math.isfinite(figure) else None for figure in figures)
        ending = (self.agent.referee.seen.stamp, history.episodes, float(row["reward"]))
        self.send_episode(Episode(*ending, int(row["length"]), *known))

    def _show_table(self) -> None:
        began, learner = time.monotonic(), self.agent.learner
        if not learner.reads_sensors:
            table = np.array([learner.values(), learner.policy()], float)
            message = Float64MultiArray(data=array.array("d", table.tobytes()))
            message.layout.dim = [
                MultiArrayDimension(label="value,action", size=2, stride=table.size),
                MultiArrayDimension(label="state", size=learner.states, stride=learner.states),
            ]
            self.table_publisher.publish(message)
            if (state := self.agent.referee.seen.state) >= 0:
                chances = learner.predict(state, self.settings.predict_steps)
                self.prediction_publisher.publish(Float64MultiArray(data=chances.tolist()))
        # A large table is shown less often, so that showing never takes much of the time.
        self.table_due = began + max(TABLE_SECONDS, 50 * (time.monotonic() - began))

    def _pause(self) -> str:
        self.paused = True
        return "the robot stops after this action"

    def _resume(self) -> str:
        self.paused = False
        self._ask()
        return "running"

    def _save(self) -> str:
        """Keep what has been learned so far as a run folder, which `evaluate` takes."""
        assert self.run.folder
        path = self.run.folder.path / "saved" / f"step-{self.agent.history.steps}"
        skipped = shutil.ignore_patterns("saved", "bag", "checkpoint.npz", "*.csv", "report.html")
        shutil.copytree(self.run.folder.path, path, ignore=skipped, dirs_exist_ok=True)
        RunFolder(path).save_checkpoint(self.agent.state_dict())
        return str(path)


def _answer(serve: Callable[[], str], _: Any, response: Trigger.Response) -> Trigger.Response:
    try:
        response.success, response.message = True, serve()
    except (EpuckError, OSError) as error:
        response.success, response.message = False, str(error)
    return response
