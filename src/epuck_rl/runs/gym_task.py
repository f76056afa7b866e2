"""A Gymnasium environment as a task."""

import contextlib
import itertools
import json
import math
import time
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import Field

from epuck_rl.errors import InputError
from epuck_rl.learning.catalogue import learner_class, make_learner
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import Mdp
from epuck_rl.runs.experiment import Experiment, Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.history import History
from epuck_rl.runs.mdp_training import (
    CHECKPOINT_SECONDS,
    model_returns,
    optimal_return,
    restore,
    teacher,
    value_error,
)
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.story import Story
from epuck_rl.runs.terminal import describe_returns
from epuck_rl.settings import Settings
from epuck_rl.world.source import TaskSource

DEFAULT_MAX_STEPS = 1000
TEST_EPISODES = 100
PROGRESS_STEPS = 256


class GymSettings(Settings):
    discount: float = Field(0.99, ge=0, le=1)
    """Gamma."""
    max_steps: int | None = Field(None, ge=1, le=10**9)
    """Actions after which an episode times out; by default the environment's limit, or 1,000."""
    env: dict[str, Any] = Field({})
    """Arguments for gymnasium.make, as in {is_slippery: false}."""


class GymExperiment(Experiment):
    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        self.learner_class = learner_class(self.settings.learner)
        self.check_overrides(GymSettings, self.learner_class.Settings)
        self.options = GymSettings.parse(self.overrides_for(GymSettings), source.name)
        if self.settings.from_bag:
            raise InputError("from_bag: a bag holds a robot's steps, not an environment's")
        with contextlib.closing(self._make()) as env:
            self.observations, choices = env.observation_space, env.action_space
            limit = env.spec and env.spec.max_episode_steps
        self.max_steps = self.options.max_steps or limit or DEFAULT_MAX_STEPS
        if not isinstance(choices, spaces.Discrete):
            raise InputError(f"{source.name}: its actions are not Discrete, but {choices}")
        self.actions, self.first_action = int(choices.n), int(choices.start)
        self.states, self.perceive = self._perception()

    @cached_property
    def phases(self) -> list[tuple[int, Mdp]]:
        """The model, if the environment lists it as Gymnasium's own small ones do."""
        with contextlib.closing(self._make()) as env:
            table: Any = getattr(env.unwrapped, "P", None)
            start: Any = getattr(env.unwrapped, "initial_state_distrib", None)
        if self.learner_class.reads_sensors or table is None or np.shape(start) != (self.states,):
            return []
        return [(0, _model(table, start, self.actions, self.options.discount))]

    def reseeded(self, seed: int) -> "GymExperiment":
        twin = super().reseeded(seed)
        twin.phases = self.phases
        return twin

    def check_runnable(self) -> None:
        self.learner()

    def learner(self) -> Learner:
        """A new learner that knows nothing yet."""
        known = self.phases[0][1] if self.phases else None
        return make_learner(
            self.settings.learner,
            states=self.states,
            actions=self.actions,
            discount=self.options.discount,
            seed=self.settings.seed,
            legal=known.legal if known else None,
            known=known,
            **self.overrides_for(self.learner_class.Settings),
        )

    def train(self, folder: RunFolder | None, progress: Progress) -> Summary:
        settings, learner, history = self.settings, self.learner(), History(self.states)
        checkpoint = restore(learner, history, settings, folder)
        taken = checkpoint.get("actions", [])
        act, learn = teacher(learner, settings)

        def save() -> None:
            if folder:
                parts = {"learner": learner.state_dict(), "history": history.state_dict()}
                folder.save_checkpoint(parts | {"actions": taken, "episode": history.under_way()})

        with contextlib.closing(self._make()) as env:
            # An environment cannot be saved, so the episode under way is played again.
            state, saved_at = self._reset(env, history.episodes), time.monotonic()
            for action in taken:
                state = self._step(env, action)[0]
            if taken:
                history.take_up(checkpoint["episode"])
            while not history.finished(settings):
                taken.append(action := int(act(state)))
                after, reward, terminated, truncated = self._step(env, action)
                learn(state, action, reward, after, terminated)
                visited = -1 if learner.reads_sensors else state
                history.add_step(visited, action, reward, learner.beliefs())
                if terminated or truncated or len(taken) >= self.max_steps:
                    learner.end_episode()
                    history.end_episode(terminated, self._error(learner))
                    taken.clear()
                    after = self._reset(env, history.episodes)
                state = after
                if not taken or history.steps % PROGRESS_STEPS == 0:
                    progress(*history.progress(settings))
                    if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                        save()
                        saved_at = time.monotonic()
            save()
            if taken:
                history.end_episode(False, self._error(learner))
            summary = {"task": self.source.name, "learner": settings.learner, **history.summary()}
            if self.phases:
                return summary | model_returns(learner, self.phases[0][1], self.max_steps)
            tests = (self._test(env, learner, test) for test in range(TEST_EPISODES))
            returns = history.returns if settings.policy else list(tests)
            return summary | {"greedy_return": float(np.mean(returns))}

    def describe(self, summary: Summary, folder: RunFolder) -> str:
        counts = f"{summary['episodes']:,} episodes, {summary['steps_taken']:,} steps"
        return f"{counts}\n{describe_returns(summary)}"

    def tell(self, story: Story, folder: RunFolder | None) -> None:
        story.optimum = [optimal_return(mdp, self.max_steps) for _, mdp in self.phases]

    def _make(self) -> gymnasium.Env:
        arguments = {key: _typed(value) for key, value in self.options.env.items()}
        arguments["max_episode_steps"] = self.options.max_steps
        try:
            with warnings.catch_warnings():
                # Where an old version no longer works, the error names the new one.
                warnings.filterwarnings("ignore", ".*is out of date")
                return gymnasium.make(self.source.body["id"], **arguments)
        except (gymnasium.error.Error, ImportError, TypeError, ValueError, KeyError) as error:
            raise InputError(f"{self.source.name}: {' '.join(str(error).split())}") from None

    def _perception(self) -> tuple[int, Callable[[Any], Any]]:
        """How many states or readings there are, and how an observation becomes them."""
        space = self.observations
        if isinstance(space, spaces.Discrete):
            return int(space.n), lambda seen: int(seen - space.start)
        if self.learner_class.reads_sensors:
            return spaces.flatdim(space), lambda seen: np.array(spaces.flatten(space, seen), "f4")
        ranges = _ranges(space)
        if not ranges:
            raise InputError(
                f"{self.source.name}: its observations are not discrete, so they fit no table; "
                "use --learner dqn"
            )
        lows, sizes = zip(*((part.start, len(part)) for part in ranges), strict=True)
        return math.prod(sizes), lambda seen: int(
            np.ravel_multi_index(tuple(np.subtract(_numbers(space, seen), lows)), sizes)
        )

    def _reset(self, env: gymnasium.Env, episode: int, testing: bool = False) -> Any:
        testing = testing or bool(self.settings.policy)
        seed = np.random.SeedSequence([self.settings.seed, episode, testing]).generate_state(1)
        return self.perceive(env.reset(seed=int(seed[0]))[0])

    def _step(self, env: gymnasium.Env, action: int) -> tuple[Any, float, bool, bool]:
        seen, reward, terminated, truncated, _ = env.step(action + self.first_action)
        return self.perceive(seen), float(reward), bool(terminated), bool(truncated)

    def _error(self, learner: Learner) -> float:
        return value_error(learner, self.phases[0][1]) if self.phases else math.nan

    def _test(self, env: gymnasium.Env, learner: Learner, episode: int) -> float:
        """The return of one greedy episode, with a seed that training never uses."""
        state, total = self._reset(env, episode, testing=True), 0.0
        for _ in range(self.max_steps):
            state, reward, *over = self._step(env, learner.greedy(state))
            total += reward
            if any(over):
                break
        return total


def _typed(value: Any) -> Any:
    """Settings arrive as text, but an environment wants numbers and flags."""
    with contextlib.suppress(ValueError, AttributeError):
        return json.loads(value.lower())
    return value


def _keys(space: Any) -> list[Any]:
    """The names or places of the parts of a space that is made of others."""
    if isinstance(space, spaces.Dict):
        return list(space.keys())
    return list(range(len(space))) if isinstance(space, spaces.Tuple) else []


def _ranges(space: Any) -> list[range]:
    """The values of each number in an observation; empty if some are not discrete."""
    if keys := _keys(space):
        parts = [_ranges(space[key]) for key in keys]
        return list(itertools.chain(*parts)) if all(parts) else []
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        return [range(low, low + n) for low, n in zip(np.ravel(space.start), sizes, strict=True)]
    return []


def _numbers(space: Any, seen: Any) -> list[int]:
    if keys := _keys(space):
        return [number for key in keys for number in _numbers(space[key], seen[key])]
    return np.ravel(seen).tolist()


def _model(table: Any, start: Any, actions: int, discount: float) -> Mdp:
    """`table[state][action]` lists (probability, next state, reward, terminated)."""
    pairs = itertools.product(range(len(start)), range(actions))
    rows = np.array([(s, a, *outcome) for s, a in pairs for outcome in table[s][a]], float)
    state, action, probability, next_state, reward, ends = rows.T
    return Mdp.from_outcomes(
        len(start),
        actions,
        discount,
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        terminal=np.isin(range(len(start)), next_state[ends * probability > 0]),
        start=start,
    )
