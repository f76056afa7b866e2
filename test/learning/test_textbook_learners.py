"""The textbook learners, against the textbooks' own figures."""

import numpy as np
import pytest
from textbook_worlds import (
    DYNA_MAZE,
    assembly_line,
    cliff,
    double_t,
    four_by_three,
    grid,
    learner_for,
    train,
)

from epuck_rl.errors import InputError
from epuck_rl.learning.catalogue import make_learner
from epuck_rl.learning.returns import expected_return
from epuck_rl.learning.solvers import evaluate_policy, solve


def chances(learner, state):
    learner.act(state)
    return learner.tables.pairs["chance"][state]


def test_the_assembly_line_makes_the_slides_first_two_updates():
    learner = learner_for("q_learning", assembly_line(), alpha=1)
    learner.learn(3, 1, 10, 4, False)
    learner.learn(4, 0, 0, 3, False)
    expected = [[np.nan, 0, 0, 0, 5], [0, 0, 0, 10, np.nan]]
    np.testing.assert_array_equal(learner.action_values().T, expected)


@pytest.mark.parametrize("name", ["q_learning", "dyna_q", "prioritised_sweeping", "adp"])
def test_the_assembly_line_settles_on_its_true_fixed_point(name):
    step = {} if name == "adp" else {"alpha": 1}
    learner, _ = train(name, assembly_line(), 100, max_steps=20, epsilon=1, **step)
    expected = [[np.nan, -9.17, 1.67, 3.33, 6.67], [1.67, 3.33, 6.67, 13.33, np.nan]]
    np.testing.assert_allclose(learner.action_values().T, expected, atol=0.005)


def test_the_double_t_has_the_published_turn_probabilities():
    learners = [train("q_learning", double_t(), 50, s, alpha=0.5, beta=0.25)[0] for s in range(21)]
    left = np.median([[chances(one, state)[0] for state in range(3)] for one in learners], axis=0)
    assert left == pytest.approx([0.39, 0.32, 0.78], abs=0.005)


@pytest.mark.parametrize(("beta", "reward"), [(0.25, 3.01), (1, 4.18), (5, 3.90)])
def test_each_beta_earns_what_an_independent_program_found(beta, reward):
    maze = double_t()
    runs = [train("q_learning", maze, 50, seed, alpha=0.5, beta=beta)[1] for seed in range(500)]
    assert np.mean([run.returns for run in runs]) == pytest.approx(reward, abs=0.12)


def test_on_the_cliff_q_learning_finds_the_edge_and_sarsa_earns_more():
    world = cliff()
    for name, online, on_the_edge in (("q_learning", -50.3, 30), ("sarsa", -28.6, 0)):
        runs = [train(name, world, 500, seed, alpha=0.5) for seed in range(30)]
        assert np.mean([run.returns[100:] for _, run in runs]) == pytest.approx(online, abs=2.5)
        greedy = [expected_return(world, learner.policy(), 100) for learner, _ in runs]
        assert greedy.count(-13) == on_the_edge


@pytest.mark.parametrize(("plans", "episodes"), [(0, range(22, 30)), (5, (4, 5, 6)), (50, (3,))])
def test_planning_shortens_the_dyna_maze_as_published(plans, episodes):
    maze = grid(DYNA_MAZE, 0.95)
    runs = [train("dyna_q", maze, 50, seed, plans=plans)[1].lengths for seed in range(60)]
    lengths = np.mean(runs, axis=0)
    assert np.argmax(lengths <= 25) + 1 in episodes
    assert 16 <= lengths[-10:].mean() <= 19


def test_prioritised_sweeping_carries_a_reward_back_along_the_whole_route():
    learner = make_learner("prioritised_sweeping", 6, 1, 0.5, alpha=1, plans=5)
    for state in range(5):
        learner.learn(state, 0, 16.0 * (state == 4), state + 1, state == 4)
    assert learner.values().tolist() == [1, 2, 4, 8, 16, 0]


def test_greedy_adp_often_settles_on_a_poor_policy_and_exploring_adp_does_not():
    world = four_by_three()
    poor = {}
    for name in ("adp", "exploring_adp"):
        policies = [train(name, world, 100, seed)[0].policy() for seed in range(12)]
        poor[name] = sum(expected_return(world, policy, 200) < 0.6 for policy in policies)
    assert poor["adp"] >= 5
    assert poor["exploring_adp"] == 0


def test_value_iteration_learns_the_4x3_utilities():
    learner, history = train("value_iteration", four_by_three(), 3000, epsilon=0.5)
    assert learner.values() == pytest.approx(solve(four_by_three()).values, abs=0.05)
    assert history.log["error"][2999] < 0.03 < history.log["error"][0]


@pytest.mark.parametrize(("follow", "episodes"), [("optimal", 1000), ("random", 200)])
def test_passive_learners_find_the_values_of_their_policy(follow, episodes):
    world = four_by_three()
    policy = solve(world).policy if follow == "optimal" else np.full((11, 4), 0.25)
    truth = evaluate_policy(world, policy)
    for name, step in (("passive_td", {"alpha": 1, "alpha_visits": 60}), ("passive_adp", {})):
        learner, history = train(name, world, episodes, follow=follow, **step)
        often = history.visits > 500
        assert learner.values()[often] == pytest.approx(truth[often], abs=0.25)
        error = np.sqrt(np.mean((learner.values() - truth)[~world.terminal] ** 2))
        assert history.log["error"][episodes - 1] == pytest.approx(error, abs=1e-5)


def test_a_passive_learner_needs_a_policy_that_it_can_follow():
    with pytest.raises(InputError, match="no model is known"):
        make_learner("passive_td", 3, 2, 0.9)
    with pytest.raises(InputError, match="action 0 is not legal in state 0"):
        learner_for("passive_td", assembly_line(), follow="0,1,1,1,0")


def test_a_step_size_of_one_over_n_gives_the_mean():
    learner = make_learner("q_learning", 2, 1, 0.9, alpha=1, alpha_visits=1)
    for reward in (1, 2, 6):
        learner.learn(0, 0, reward, 1, True)
    assert learner.values()[0] == pytest.approx(3)


def after(rewards, **settings):
    """The chances of a learner that has tried each action once, for these rewards."""
    learner = make_learner("q_learning", 2, len(rewards), 0.9, alpha=1, **settings)
    for action, reward in enumerate(rewards):
        if reward is not None:
            learner.learn(0, action, reward, 1, True)
    return chances(learner, 0)


@pytest.mark.parametrize(
    ("rewards", "settings", "expected"),
    [
        ((0, 1, 1, 0), {"epsilon": 0.2}, (0.05, 0.45, 0.45, 0.05)),
        ((0, 1), {"exploration": "GLIE"}, (5 / 12, 7 / 12)),
        ((0, np.log(3)), {"beta": 2}, (0.1, 0.9)),
        ((-1e100, 1e100), {"beta": 1e6}, (0, 1)),
        ((1e9, 1e9 + np.log(3)), {"beta": 1}, (0.25, 0.75)),
        ((1, None), {"r_plus": 2, "tries": 1}, (0, 1)),
        ((3, None), {"r_plus": 2, "tries": 1}, (1, 0)),
        ((9, None), {"exploration": "ucb"}, (0, 1)),
    ],
)
def test_each_rule_gives_the_chances_in_its_formula(rewards, settings, expected):
    assert after(rewards, **settings) == pytest.approx(expected, abs=1e-6)


def test_confidence_bounds_favour_the_less_tried_action():
    for confidence, expected in ((1, 1), (0.1, 0)):
        learner = make_learner("q_learning", 2, 2, 0.9, alpha=1, confidence=confidence)
        for action in [0] * 9 + [1]:
            learner.learn(0, action, 0.5 - 0.5 * action, 1, True)
        assert learner.act(0) == expected
