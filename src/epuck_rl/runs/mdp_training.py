"""Training on a known MDP, with no robot."""

import math
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from epuck_rl import randomness
from epuck_rl.errors import InputError
from epuck_rl.learning.episodes import Session, World, draw_start, draw_step, error_is_due
from epuck_rl.learning.learner import Learner
from epuck_rl.learning.mdp import Mdp
from epuck_rl.learning.passive import PassiveLearner
from epuck_rl.learning.returns import expected_return
from epuck_rl.learning.solvers import evaluate_policy, solve
from epuck_rl.learning.tabular import TabularLearner
from epuck_rl.runs.experiment import Progress
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.history import UNLIMITED, History, limits
from epuck_rl.runs.settings import RunSettings

CHECKPOINT_SECONDS = 10.0
BATCH_SECONDS = 0.1


class _Facts:
    """What is worked out once about an MDP, however many runs use it."""

    def __init__(self, mdp: Mdp) -> None:
        if mdp.start[mdp.terminal].any():
            raise InputError("an episode cannot start in a terminal state")
        self.world = World.of(mdp)
        self.optimal_returns: dict[int, float] = {}
        self.policy, self.values = None, np.full(mdp.states, np.nan)
        self.policy_values: dict[bytes, np.ndarray] = {}
        with suppress(InputError):  # a task without finite values can still be practised
            solution = solve(mdp)
            self.policy = solution.policy
            self.values = np.where(mdp.terminal, np.nan, solution.values)


_FACTS: "weakref.WeakKeyDictionary[Mdp, _Facts]" = weakref.WeakKeyDictionary()


def _facts(mdp: Mdp) -> _Facts:
    return _FACTS.get(mdp) or _FACTS.setdefault(mdp, _Facts(mdp))


def _true_values(learner: Learner, mdp: Mdp) -> np.ndarray:
    """What the learner's values should come to; NaN for a terminal state, or if not finite."""
    facts = _facts(mdp)
    if not isinstance(learner, PassiveLearner):
        return facts.values
    chances = learner.followed()
    if (key := chances.tobytes()) not in facts.policy_values:
        facts.policy_values[key] = values = np.full(mdp.states, np.nan)
        with suppress(InputError):
            values[~mdp.terminal] = evaluate_policy(mdp, chances)[~mdp.terminal]
    return facts.policy_values[key]


def value_error(learner: Learner, mdp: Mdp) -> float:
    """The RMS error of the learner's values over the states that are not terminal, or NaN."""
    if learner.reads_sensors:
        return math.nan
    errors = (learner.values() - _true_values(learner, mdp))[~mdp.terminal]
    return math.sqrt(np.mean(errors**2))


def model_returns(learner: Learner, mdp: Mdp, max_steps: int) -> dict[str, float]:
    """The exact mean return of the learner's greedy policy, and of the optimal one."""
    greedy = {"greedy_return": expected_return(mdp, learner.policy(), max_steps)}
    best = optimal_return(mdp, max_steps)
    return greedy if math.isnan(best) else greedy | {"optimal_return": best}


def optimal_return(mdp: Mdp, max_steps: int) -> float:
    """NaN where there is no optimal policy."""
    facts = _facts(mdp)
    if facts.policy is not None and max_steps not in facts.optimal_returns:
        facts.optimal_returns[max_steps] = expected_return(mdp, facts.policy, max_steps)
    return facts.optimal_returns.get(max_steps, math.nan)


def restore(
    learner: Learner, history: History, settings: RunSettings, folder: RunFolder | None
) -> dict[str, Any]:
    """Load the checkpoint to resume or the policy to evaluate. Returns the former, if any."""
    checkpoint = (folder and folder.load_checkpoint()) or {}
    if checkpoint:
        learner.load_state_dict(checkpoint["learner"])
        history.load_state_dict(checkpoint["history"])
    elif settings.policy:
        saved = RunFolder(settings.policy).load_checkpoint()
        if saved is None:
            raise InputError(f"{settings.policy}: no checkpoint, so no policy to follow")
        learner.load_state_dict(saved["learner"])
    return checkpoint


def teacher(
    learner: Learner,
    settings: RunSettings,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> tuple[Callable[[Any], int], Callable[..., None]]:
    """How this run acts and learns: as usual, with a trace, or greedily and not at all."""
    if settings.policy:
        return learner.greedy, lambda *step: None
    if settings.trace or settings.step:
        from epuck_rl.runs.trace import Tracer

        return learner.act, Tracer(learner, settings.step, state_names, action_names).learn
    return learner.act, learner.learn


def train_on_mdp(
    learner: Learner,
    phases: Sequence[tuple[int, Mdp]],
    history: History,
    settings: RunSettings,
    max_steps: int,
    folder: RunFolder | None,
    progress: Progress,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> None:
    """Fill `history` up to the run's limits. Each phase is its first episode, from 0, and its MDP.

    The names are for the trace.
    """
    if learner.reads_sensors:
        raise InputError("this learner reads sensors, so it needs a body; add --physics")
    stream = _resume(restore(learner, history, settings, folder), history, settings)
    act, learn = teacher(learner, settings, state_names, action_names)
    last_episode, last_step = limits(settings)
    batch, saved_at = 1024, time.monotonic()
    while not history.finished(settings):
        mdp = mdp_at(phases, history.episodes)
        change = min((first for first, _ in phases if first > history.episodes), default=UNLIMITED)
        history.make_room()
        began, truth = time.monotonic(), _true_values(learner, mdp)
        session = Session(
            *(history.cursor, history.log, history.visits, truth, stream, max_steps),
            until_episode=min(last_episode, change, len(history.log) - 1),
            until_step=min(last_step, history.steps + batch),
        )
        if isinstance(learner, TabularLearner) and learn == learner.learn:
            learner.play(_facts(mdp).world, session)
        else:
            _play_in_python(learner, act, learn, mdp, session, history)
        progress(*history.progress(settings))
        # Batches stay short enough for the progress bar, and for Ctrl-C.
        now = time.monotonic()
        if now - began > BATCH_SECONDS:
            batch = max(batch // 2, 1)
        elif history.steps == session.until_step:
            batch *= 2
        if folder and now - saved_at > CHECKPOINT_SECONDS:
            _save(folder, learner, history, stream)
            saved_at = time.monotonic()
    if folder:
        _save(folder, learner, history, stream)
    if history.length:
        history.end_episode(False, value_error(learner, mdp_at(phases, history.episodes)))


def mdp_at(phases: Sequence[tuple[int, Mdp]], episode: int) -> Mdp:
    return [mdp for first, mdp in phases if first <= episode][-1]


def _play_in_python(
    learner: Learner,
    act: Callable[[int], int],
    learn: Callable[..., None],
    mdp: Mdp,
    session: Session,
    history: History,
) -> None:
    """The same steps as `play_episodes` takes, for a learner that is not compiled."""
    world, cursor = _facts(mdp).world, history.cursor[0]
    while history.episodes < session.until_episode and history.steps < session.until_step:
        state = int(cursor["state"])
        if state < 0:
            state = draw_start(world.starts, world.start_below, session.stream)
        action = act(state)
        reward, next_state = draw_step(world, session.stream, state, action)
        terminated = bool(world.terminal[next_state])
        learn(state, action, reward, next_state, terminated)
        history.add_step(state, action, reward, learner.beliefs())
        cursor["state"] = next_state
        if terminated or history.length >= session.max_steps:
            learner.end_episode()
            due = error_is_due(mdp.states, history.episodes, history.length)
            history.end_episode(terminated, value_error(learner, mdp) if due else math.nan)


def _save(folder: RunFolder, learner: Learner, history: History, stream: np.ndarray) -> None:
    """An episode under way is kept apart, so that a loop with a body can begin a new one."""
    sampler = {
        "stream": stream,
        "state": history.cursor["state"][0],
        "episode": history.under_way(),
    }
    parts = {"learner": learner.state_dict(), "history": history.state_dict(), "sampler": sampler}
    folder.save_checkpoint(parts)


def _resume(checkpoint: dict[str, Any], history: History, settings: RunSettings) -> np.ndarray:
    """Take up the episode that was under way. Returns the stream that episodes are drawn from."""
    if "sampler" not in checkpoint:
        return randomness.stream(settings.seed, "episodes")
    sampler = checkpoint["sampler"]
    history.take_up(sampler["episode"], sampler["state"])
    return sampler["stream"]
