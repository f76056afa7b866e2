"""The main kind of experiment: one robot learns a task."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.learning.catalogue import learner_class, make_learner
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import Mdp
from epuck_rl.robot.estimator import sensor_count
from epuck_rl.robot.referee import Lost, Referee
from epuck_rl.runs.agent import UNSEEN, Agent, perceive
from epuck_rl.runs.experiment import Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.history import History
from epuck_rl.runs.mdp_training import (
    CHECKPOINT_SECONDS,
    mdp_at,
    model_returns,
    restore,
    train_on_mdp,
)
from epuck_rl.runs.robots import RobotExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.terminal import describe_learning
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.body import Body
from epuck_rl.simulators.embedded import EmbeddedSimulator
from epuck_rl.world.model import best_route, build_mdp, check_playable
from epuck_rl.world.scene import naming
from epuck_rl.world.source import TaskSource
from epuck_rl.world.task import Task
from epuck_rl.world.task_file import TaskFile

TEST_EPISODES = 20


class LearningExperiment(RobotExperiment):
    takes_turns = True

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        self.learner_class = learner_class(self.settings.learner)
        self.check_overrides(TaskFile, SimulatorSettings, self.learner_class.Settings)
        file = self.task_file(TaskFile)
        with naming(source.name):
            self.scene = self.task = Task(file, source, self.robot)
            check_playable(self.task)
        if self.settings.policy and len(self.task.rewards.phases) > 1:
            # A policy is judged by the rules that were in force when it was saved.
            saved = RunFolder(self.settings.policy).load_checkpoint()
            self.task.rewards.freeze(max(len(saved["history"]["log"]) - 1, 0) if saved else 0)
        self.learner_class.Settings.parse(self._learner_options, self.settings.learner)

    @cached_property
    def phases(self) -> list[tuple[int, Mdp]]:
        """Each phase's first episode and its MDP; empty where the model is not known."""
        phases = self.task.rewards.phases if self.task.model_known else []
        return [(phase.first_episode, build_mdp(self.task, phase)) for phase in phases]

    @property
    def needs_light(self) -> bool:
        return self.task.uses_light or (self.learner_class.reads_sensors and bool(self.robot.light))

    def reseeded(self, seed: int) -> "LearningExperiment":
        twin = super().reseeded(seed)
        twin.phases = self.phases
        return twin

    def check_runnable(self) -> None:
        super().check_runnable()
        rules = self.task.rewards
        if not (rules.ends.any() or rules.pays or self.task.file.step_reward is not None):
            raise InputError(
                f"{self.source.name}: goal: missing, so there is nothing to learn; "
                "give --goal X,Y, `goal:`, `rewards:` or a cell marked G"
            )
        learner = self.learner()
        if self.settings.policy:
            restore(learner, History(self.task.states), self.settings, None)

    def nodes(self) -> list[str]:
        return ["learner", *self.robot_nodes("state_estimator", "pilot")]

    def learner(self) -> Learner:
        """A new learner that knows nothing yet."""
        task, senses = self.task, self.learner_class.reads_sensors
        return make_learner(
            self.settings.learner,
            states=sensor_count(self.robot) if senses else task.states,
            actions=len(task.actions),
            discount=task.discount,
            seed=self.settings.seed,
            legal=None if senses else task.legal,
            known=self.phases[0][1] if self.phases and not senses else None,
            **self._learner_options,
        )

    def restored(self, folder: RunFolder) -> tuple[Learner, History]:
        """The learner and the history in a run's checkpoint."""
        learner, history = self.learner(), History(self.task.states)
        restore(learner, history, self.settings, folder)
        return learner, history

    def names(self) -> tuple[Sequence[str] | None, Sequence[str]]:
        """What a trace calls the states and the actions."""
        traced = self.settings.trace or self.settings.step
        states = [self.task.label(s) for s in range(self.task.states)] if traced else None
        return states, self.task.actions

    def train(self, folder: RunFolder | None, progress: Progress) -> Summary:
        settings = self.settings
        if not settings.from_bag and (
            settings.physics or not self.phases or self.learner_class.reads_sensors
        ):
            return self._train_with_body(folder, progress)
        learner, history = self.learner(), History(self.task.states)
        if settings.from_bag:
            from epuck_rl.runs.from_bag import learn_from_bag

            earlier = restore(learner, history, settings, folder)
            learn_from_bag(self, learner, history, progress)
            if folder:
                learned = {"learner": learner.state_dict(), "history": history.state_dict()}
                folder.save_checkpoint(earlier | learned)
        else:
            run = (settings, self.task.max_steps, folder, progress)
            train_on_mdp(learner, self.phases, history, *run, *self.names())
        return self.summary(learner, history)

    def summary(self, learner: Learner, history: History) -> Summary:
        task, last = self.task, max(history.episodes - 1, 0)
        summary = {"task": task.name, "learner": self.settings.learner, **history.summary()}
        summary["episodes_ended"] = int(history.log["terminated"][: history.episodes].sum())
        if self.phases and not learner.reads_sensors:
            route = best_route(task, task.rewards.phase(last), learner.policy())
            returns = model_returns(learner, mdp_at(self.phases, last), task.max_steps)
            return summary | returns | {"route": [task.label(state) for state in route]}
        tested = history.returns if self.settings.policy else self._test_returns(learner, last)
        return summary | {"greedy_return": float(np.mean(tested))}

    def describe(self, summary: Summary, folder: RunFolder) -> str:
        learner = self.restored(folder)[0]
        return describe_learning(
            self.task, summary, None if learner.reads_sensors else learner.policy()
        )

    @property
    def _learner_options(self) -> dict[str, object]:
        return self.overrides_for(self.learner_class.Settings)

    def _train_with_body(self, folder: RunFolder | None, progress: Progress) -> Summary:
        agent, body = Agent(self, folder), Body(self.simulator(), self.settings.seed)
        for name in body.parts.keys() & agent.checkpoint.keys():
            body.parts[name].load_state_dict(agent.checkpoint[name])
        saved_at = time.monotonic()
        try:
            while not agent.finished:
                body.run(agent.episode())
                progress(*agent.history.progress(self.settings))
                if agent.finished or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    agent.save({name: part.state_dict() for name, part in body.parts.items()})
                    saved_at = time.monotonic()
        finally:
            body.simulator.close()
        return agent.summary()

    def _test_returns(self, learner: Learner, episode: int) -> list[float]:
        """Greedy episodes on the embedded simulator, from starts that the learner has not seen."""
        seed = self.settings.seed + UNSEEN
        poses = list(self.starts().values())
        body = Body(EmbeddedSimulator(self.task, poses, self.simulation, seed), seed)
        referee, returns = Referee(self.task, seed, teleport=True), [0.0] * TEST_EPISODES
        for test in range(TEST_EPISODES):
            body.run(referee.begin(episode))
            with suppress(Lost):
                while True:
                    step = body.run(referee.act(learner.greedy(perceive(learner, referee.seen))))
                    returns[test] += step.reward
                    if step.terminated or step.truncated:
                        break
        return returns
