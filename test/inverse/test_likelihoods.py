"""Each likelihood against finite differences, and against another way to compute it."""

import numpy as np
import pytest
from scipy import sparse, special

from epuck_rl.inverse import causal, smeirl
from epuck_rl.inverse.example import reaching
from epuck_rl.inverse.grid import Grid
from epuck_rl.inverse.lattice import LatticeLikelihood, step_costs
from epuck_rl.inverse.prediction import HIDDEN, log_likelihood
from epuck_rl.inverse.prior import MapPrior
from epuck_rl.learning.mdp import Mdp


def box(*shape):
    return Grid(np.zeros(len(shape)), np.array(shape, float), shape)


def random_walks(grid, rng, count=4):
    return grid.walks(list(rng.uniform(grid.low, grid.high, (count, 3, len(grid.shape)))))


def assert_gradient(function, at, step=1e-5):
    nudges = step * np.eye(len(at))
    differences = [(function(at + e)[0] - function(at - e)[0]) / (2 * step) for e in nudges]
    assert np.abs(differences).max() > 0.01
    assert function(at)[1] == pytest.approx(differences, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("shape", [(4, 3), (1, 5), (2, 4, 3)])
def test_the_lattice_agrees_with_finite_differences_and_soft_value_iteration(shape):
    grid, rng = box(*shape), np.random.default_rng(0)
    walks, rewards = random_walks(grid, rng), rng.uniform(-3, -0.5, grid.size)
    likelihood = LatticeLikelihood(grid, walks)
    assert_gradient(likelihood, rewards)

    moves = [(grid.neighbours()[walk[:-1]] == walk[1:, None]).argmax(1) for walk in walks]
    episodes = [causal.Episode(w, m, int(w[-1])) for w, m in zip(walks, moves, strict=True)]
    costs, slopes = step_costs(rewards, len(shape))
    value, gradient = causal.CausalLikelihood(causal.grid_mdp(grid), episodes)(-costs)
    assert likelihood(rewards)[0] == pytest.approx(value)
    assert likelihood(rewards)[1] == pytest.approx(-gradient * slopes, abs=1e-6)


def test_a_walk_too_long_for_floating_point_still_has_a_likelihood():
    value, gradient = LatticeLikelihood(box(400, 2), [np.arange(0, 800, 2)])(np.full(800, -8.0))
    assert -1 < value < 0
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize(("discount", "goal"), [(0.9, causal.NO_GOAL), (1, causal.NO_GOAL), (1, 2)])
def test_causal_entropy_with_slips_agrees_with_a_dense_solver(discount, goal):
    rng = np.random.default_rng(1)
    transitions = rng.dirichlet(np.ones(5), (2, 5))
    if goal == causal.NO_GOAL:
        transitions[:, 4] = np.eye(5)[4]
    mdp, rewards = Mdp(transitions, np.zeros((5, 2)), discount), rng.uniform(-2, -1, 5)
    states, actions = np.array([0, 3, 1, 2]), np.array([1, 0, 1])
    likelihood = causal.CausalLikelihood(mdp, [causal.Episode(states, actions, goal)], discount)
    assert_gradient(likelihood, rewards, step=1e-3)

    values, stop = np.zeros(5), np.where(np.arange(5) == goal, 0, -np.inf)
    for _ in range(500):
        q = transitions @ (rewards + discount * values)
        values = np.where(mdp.terminal, 0, special.logsumexp([*q, stop], axis=0))
    expected = (q - values)[actions, states[:-1]].sum() - (values[goal] if goal >= 0 else 0)
    assert likelihood(rewards)[0] == pytest.approx(expected)


def test_estimated_transitions_are_frequencies_with_one_assumed_try():
    slipped = causal.Episode(np.array([0, 1]), np.array([1]))  # +x, which should lead to cell 2
    mdp = causal.estimated_mdp(causal.grid_mdp(box(2, 2)), [slipped] * 3)
    assert mdp.matrix()[1].toarray()[0].tolist() == [0, 0.75, 0.25, 0]


def test_sampled_paths_converge_to_the_exact_gradient_on_a_grid():
    grid, rng, walk = box(3, 2), np.random.default_rng(0), np.array([0, 1, 3, 5])
    rewards, neighbours = rng.uniform(-2, -1, 6), grid.neighbours()
    costs, slopes = step_costs(rewards, 2)
    exact = LatticeLikelihood(grid, [walk])(rewards)[1]

    def error(count):
        """Each step of a sampled walk is one of the four moves, or stopping."""
        at, going, kept = np.zeros(count, int), np.ones(count, bool), np.ones(count, bool)
        visits = np.eye(6)[at]
        while going.any():
            choice = rng.integers(5, size=count)
            going &= choice < 4
            at = np.where(going, neighbours[at, choice % 4], at)
            kept &= at >= 0
            going &= kept
            visits[going, at[going]] += 1
        visits = np.vstack([np.bincount(walk), visits[kept & (at == 5)]])
        log_weights = np.log(5) * visits.sum(axis=1)[None]
        gradient = smeirl.SampledLikelihood(sparse.csr_matrix(visits), log_weights)(-costs)[1]
        return np.abs(-gradient * slopes - exact).max()

    few, many = np.mean([error(2_000) for _ in range(5)]), error(400_000)
    assert many < min(0.02, few / 4)


def test_smeirl_converges_to_the_closed_form_for_motion_features():
    """Under a reward that is quadratic in the waves, they are still normally distributed."""
    demos, grid = reaching(2, seed=0), Grid(np.array([-1.0, -1]), np.ones(2), (3, 3))
    sampler, rng = smeirl.Sampler(grid, demos), np.random.default_rng(0)
    motion = np.array([-0.5, -0.3, -0.2])
    weights = np.r_[np.zeros(grid.size), motion, 0]
    shares = sampler.spread**2 * smeirl.FREQUENCIES[:, None] ** [2, 4, 6]
    shares /= shares.sum(axis=0)
    expected = 2 * (1 / (1 - 2 * shares @ motion)) @ shares
    exact = (sampler.motion(sampler.paths, sampler.waves)[:, :3] - expected).sum(axis=0)

    def error(samples):
        return np.abs(sampler.likelihood(samples, rng)(weights)[1][-4:-1] - exact).max()

    few, many = np.mean([error(50) for _ in range(8)]), error(20_000)
    assert many < min(0.05, few / 4)
    assert_gradient(sampler.likelihood(50, rng), rng.uniform(-1, 0, len(weights)))


def test_the_gradient_passes_back_through_the_prior():
    grid, rng = box(4, 5), np.random.default_rng(2)
    prior = MapPrior(grid, rng.uniform(size=grid.size))
    likelihood = LatticeLikelihood(grid, random_walks(grid, rng))

    def of_noise(noise):
        value, gradient = likelihood(prior.rewards(noise))
        return value, prior.pull_back(prior.rewards(noise), gradient)

    assert_gradient(of_noise, rng.normal(size=grid.size))


def test_the_gradient_of_the_predictor():
    rng = np.random.default_rng(3)
    features, truth = rng.normal(size=(30, 3, 4)), np.eye(3)[rng.integers(3, size=30)]
    assert_gradient(lambda w: log_likelihood(w, features, truth), rng.normal(size=6 * HIDDEN + 4))
