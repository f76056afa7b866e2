"""The MDP of a task whose states are cells or junctions."""

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from epuck_rl.errors import InputError
from epuck_rl.learning.mdp import Mdp
from epuck_rl.world.rewards import Phase
from epuck_rl.world.task import Task


def successors(task: Task, phase: Phase) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stance and action without slip: the stop entered, the next stance, and any bump.

    One more column stands for a slip towards an action that the task lacks: the robot stays.
    """
    assert task.moves
    stop, here = task.moves.stop, np.arange(len(task.moves.stop))[:, None]
    target = np.hstack([task.moves.targets(), np.full_like(here, -1)])
    bumped = (target < 0) | (phase.blocked[stop[target]] & (stop[target] != stop[here]))
    target = np.where(bumped, here, target)
    entered = stop[target]
    sent_back = task.rewards.back_to_start[entered] & ~bumped
    return entered, np.where(sent_back, task.first_stances()[0], target), bumped


def build_mdp(task: Task, phase: Phase) -> Mdp:
    assert task.moves
    entered, next_stance, bumped = successors(task, phase)
    # What the robot can never get to has no bearing, and may have no way to end.
    terminal = task.rewards.ends[task.moves.stop] | ~task.legal.any(1)
    if task.discount == 1:
        terminal |= ~_can_end(task, next_stance)
    state, action = np.nonzero(task.legal & ~terminal[:, None])
    slip = task.file.slip
    chances = np.array([1 - slip, slip / 2, slip / 2])
    taken = np.column_stack([action, task.slips[action]])[:, chances > 0]
    state, action = (np.repeat(column, taken.shape[1]) for column in (state, action))
    probability, taken = np.tile(chances[chances > 0], len(taken)), taken.ravel()
    stop = task.moves.stop[state]
    reward, noise = task.rewards.of_move(phase, stop, entered[state, taken], bumped[state, taken])
    start = np.bincount(task.first_stances(), minlength=task.states)
    return Mdp.from_outcomes(
        task.states,
        len(task.actions),
        task.discount,
        state=state,
        action=action,
        next_state=next_stance[state, taken],
        probability=probability,
        reward=reward,
        reward_noise=noise if noise.any() else None,
        terminal=terminal,
        start=start / start.sum(),
    )


def check_playable(task: Task) -> None:
    """Refuse a task in which the robot gets stuck, or cannot get to the goal."""
    if not task.moves:
        return
    rules, stop, place = task.rewards, task.moves.stop, task.place
    if task.discount == 1 and not (rules.ends.any() or task.uses_light):
        raise InputError("discount: it can be 1 only if a `goal` or `ends` finishes the episodes")
    for phase in rules.phases:
        next_stance = successors(task, phase)[1]
        reached = _spread(_graph(task, next_stance), task.first_stances())
        when = f" after episode {phase.first_episode}" if phase.first_episode else ""
        for field, marked in (("goal", rules.goal), ("ends", rules.ends)):
            if marked.any() and not marked[stop[reached]].any():
                raise InputError(f"{field}: cannot be reached from the start{when}")
        stuck = ~_legal_stances(task).any(1) & ~rules.ends[stop]
        if task.discount == 1 and rules.ends.any():
            stuck |= ~_can_end(task, next_stance)
        for stance in np.flatnonzero(stuck & reached):
            raise InputError(
                f"actions: the robot can get stuck at {place.label(stop[stance])}{when}"
            )


def best_route(task: Task, phase: Phase, policy: np.ndarray) -> list[int]:
    """The states that a policy passes through without slip, until it ends or comes round again."""
    next_stance = successors(task, phase)[1]
    state = int(task.first_stances()[0])
    route = {state: None}
    while (
        task.legal[state].any() and (state := int(next_stance[state, policy[state]])) not in route
    ):
        route[state] = None
    return list(route)


def _legal_stances(task: Task) -> np.ndarray:
    assert task.moves
    return task.legal[:: task.states // len(task.moves.stop)]


def _graph(task: Task, next_stance: np.ndarray) -> csr_matrix:
    here, action = np.nonzero(_legal_stances(task))
    size = len(next_stance)
    return csr_matrix((np.ones(len(here)), (here, next_stance[here, action])), (size, size))


def _can_end(task: Task, next_stance: np.ndarray) -> np.ndarray:
    assert task.moves
    return _spread(_graph(task, next_stance).T, np.flatnonzero(task.rewards.ends[task.moves.stop]))


def _spread(graph: csr_matrix, sources: np.ndarray) -> np.ndarray:
    return np.isfinite(csgraph.dijkstra(graph, indices=sources, unweighted=True, min_only=True))
