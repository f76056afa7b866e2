"""Learning a reward for each state of any MDP, from the actions that were taken in it."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from epuck_rl.errors import InputError
from epuck_rl.inverse.causal import NO_GOAL, CausalLikelihood, Episode
from epuck_rl.inverse.prior import Progress, most_probable, unreported
from epuck_rl.learning.mdp import Mdp

# Before the likelihood speaks, a state's cost is log-normal: about VISITED, or more if it was not.
VISITED, SPREAD, LEAST_NOVELTY = 0.5, 1.0, 0.03
LEAST_COST, MOST_COST = 0.01, 100.0


def fit_states(
    mdp: Mdp, episodes: Sequence[Episode], iterations: int = 20, progress: Progress = unreported
) -> np.ndarray:
    """The most probable reward, always negative, of entering each state."""
    likelihood = CausalLikelihood(mdp, episodes)
    visitors = np.bincount(
        np.concatenate([np.unique(e.states) for e in episodes]), None, mdp.states
    )
    # How often an episode went where no other did tells how surely the rest is being avoided.
    novelty = (visitors == 1).sum() / visitors.sum() if len(episodes) > 1 else 0.0
    usual = np.where(visitors, VISITED, VISITED - np.log(max(novelty, LEAST_NOVELTY)))

    def costs_for(noise: np.ndarray) -> np.ndarray:
        return LEAST_COST + 1 / (np.exp(-SPREAD * noise) / usual + 1 / MOST_COST)

    def of_noise(noise: np.ndarray) -> tuple[float, np.ndarray]:
        costs = costs_for(noise)
        value, gradient = likelihood(_without_entropy(mdp, -costs))
        slope = SPREAD * (costs - LEAST_COST) * (1 - (costs - LEAST_COST) / MOST_COST)
        return value, -gradient * slope

    return -costs_for(most_probable(of_noise, np.zeros(mdp.states), iterations, progress))


def score_states(mdp: Mdp, rewards: np.ndarray, episodes: Sequence[Episode]) -> dict[str, float]:
    """How well the reward foretells these actions, beside a choice at random."""
    likelihood, right, total, at_random = CausalLikelihood(mdp, episodes), 0, 0.0, 0.0
    for states, actions, goal in episodes:
        chances = likelihood.policy(_without_entropy(mdp, rewards), goal)[states[:-1]]
        right += int((chances.argmax(axis=1) == actions).sum())
        total += np.log(chances[np.arange(len(actions)), actions].clip(1e-300)).sum()
        at_random -= np.log(mdp.legal[states[:-1]].sum(axis=1)).sum()
    steps = sum(len(episode.actions) for episode in episodes)
    return {
        "log_likelihood_per_step": float(total / steps),
        "random_log_likelihood_per_step": float(at_random / steps),
        "actions_foretold": right / steps,
    }


def _without_entropy(mdp: Mdp, rewards: np.ndarray) -> np.ndarray:
    """Having a choice is no reward in itself: with all rewards zero, the walk is a random one."""
    return rewards - np.log(mdp.legal.sum(axis=1).clip(1))


def episode_of(mdp: Mdp, states: Sequence[int], actions: Sequence[int] | None = None) -> Episode:
    """Without actions, each is the one most likely to have led to the next state.

    One that ends short of a terminal state is taken to have had its last state as its goal.
    """
    visited = np.asarray(states)
    if actions is None:
        pairs = visited[:-1, None] * mdp.actions + np.arange(mdp.actions)
        chances = mdp.matrix()[pairs.ravel(), np.repeat(visited[1:], mdp.actions)]
        chances = np.asarray(chances).reshape(pairs.shape)
        for step in np.flatnonzero(chances.max(axis=1) == 0)[:1]:
            raise InputError(f"no action leads from state {visited[step]} to {visited[step + 1]}")
        actions = chances.argmax(axis=1)
    goal = NO_GOAL if mdp.terminal[visited[-1]] else int(visited[-1])
    return Episode(visited, np.asarray(actions), goal)


def likeliest_outcomes(mdp: Mdp) -> np.ndarray:
    """States x actions, with -1 where an action is illegal."""
    first, next_state, probability, _ = mdp.dynamics
    pair = np.repeat(np.arange(len(first) - 1), np.diff(first))
    outcomes = np.full(mdp.states * mdp.actions, -1)
    outcomes[pair] = next_state[np.lexsort((probability, pair))[first[pair + 1] - 1]]
    return np.where(mdp.legal, outcomes.reshape(mdp.legal.shape), -1)


def chain_through(successors: np.ndarray, groups: Sequence[np.ndarray]) -> list[int]:
    """States that pass through one of each group in turn, each time by the fewest moves.

    The chain stops early where no move leads on, as in a terminal state.
    """
    here, action = np.nonzero(successors >= 0)
    graph = csr_matrix(
        (np.ones(len(here)), (here, successors[here, action])), (len(successors),) * 2
    )
    chain, sources = list[int](), groups[0]
    for group in groups[1:]:
        moves, before, _ = csgraph.dijkstra(
            graph,
            indices=sources,
            unweighted=True,
            min_only=True,
            return_predecessors=True,
            limit=20,
        )
        leg = [int(group[moves[group].argmin()])]
        if not np.isfinite(moves[leg[0]]):
            break
        while before[leg[-1]] >= 0:
            leg.append(int(before[leg[-1]]))
        chain, sources = chain[:-1] + leg[::-1], np.array(leg[:1])
    return chain
