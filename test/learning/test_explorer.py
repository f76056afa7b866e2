"""The default learner."""

import itertools

import numpy as np
import pytest
from textbook_worlds import DYNA_MAZE, double_t, four_by_three, from_rows, grid, learner_for, train

from epuck_rl.learning.mdp import Mdp
from epuck_rl.learning.returns import expected_return
from epuck_rl.learning.solvers import evaluate_policy, solve


def scattered(side, seed):
    """Random walls; the left column and the bottom row stay free."""
    tiles = np.where(np.random.default_rng(seed).random((side, side)) < 0.25, "#", ".")
    tiles[:, 0] = tiles[-1] = "."
    tiles[0, 0], tiles[-1, -1] = "S", "G"
    return ["".join(row) for row in tiles]


def steps_of(learner, picture, slip=0.0):
    return -expected_return(grid(picture, 1, -1, {}, slip), learner.policy(), 10_000)


@pytest.mark.parametrize(("slip", "share"), [(0, 1 / 3), (0.2, 1 / 2)])
def test_it_wastes_a_fraction_of_dyna_qs_actions(slip, share):
    maze, costs = grid(DYNA_MAZE, 0.95, slip=slip), grid(DYNA_MAZE, 1, -1, {}, slip)
    fewest = -50 * solve(costs).values @ costs.start
    ours, dyna = (
        np.mean([train(name, maze, 50, seed)[1].steps - fewest for seed in range(30)])
        for name in ("default", "dyna_q")
    )
    assert ours < share * dyna


@pytest.mark.parametrize(
    ("discount", "step", "goal"),
    [(1, -1, 0), (1, -1e-9, 0), (1, -1e9, 1e9), (0.95, -1, 0), (0.95, 0, 1e-9), (1, 0, 1)],
)
def test_it_finds_a_shortest_route_whatever_the_rewards(discount, step, goal):
    for seed in range(3):
        picture = scattered(20, seed)
        learner, history = train("default", grid(picture, discount, step, {"G": goal}), 50, seed)
        assert steps_of(learner, picture) == history.lengths[-1] == 38


@pytest.mark.parametrize("ends", [(0, 3, 5, 0), (-9e6, -7e6, -5e6, -8e6), (0, 3e-9, 5e-9, -1)])
def test_it_tries_each_end_of_the_double_t_once_and_keeps_to_the_best(ends):
    for seed in range(20):
        returns = train("default", double_t(ends), 50, seed)[1].returns
        assert sorted(returns[:4]) == sorted(ends)
        assert (returns[4:] == ends[2]).all()


def test_a_small_reward_nearby_does_not_hide_a_large_one_far_away():
    world = grid(["PS" + "." * 30 + "G"], 0.95, pays={"P": 1, "G": 1000})
    assert train("default", world, 10)[1].returns[-1] == 1000


def test_it_loses_at_most_half_of_what_any_beta_loses_when_the_rewards_move():
    moves = [ends for ends in set(itertools.permutations((0, 3, 5, 0))) if ends[2] != 5]
    worlds = [[(0, double_t()), (50, double_t(ends))] for ends in moves]

    def lost(name, **settings):
        runs = [train(name, w, 60, seed, **settings)[1] for w in worlds for seed in range(30)]
        return 5 - np.mean([run.returns[40:].reshape(2, 10) for run in runs], axis=(0, 2))

    softmax = [lost("q_learning", alpha=0.5, beta=beta) for beta in (0.25, 0.5, 1, 2, 5)]
    assert (lost("default") <= np.min(softmax, axis=0) / 2).all()


def test_after_a_change_that_costs_nothing_it_still_looks_round_in_the_end():
    phases = [(0, double_t()), (50, double_t((20, 3, 6, 0)))]
    assert train("default", phases, 80)[1].returns[-1] == 20


def test_noisy_but_steady_rewards_do_not_keep_it_exploring():
    world = double_t(noise=1.0)
    for seed in range(20):
        learner, _ = train("default", world, 2000, seed)
        assert learner.tables.pairs["count"][2, 0] > 1900


def test_rewards_that_come_by_chance_do_not_keep_it_exploring():
    for seed, rate in itertools.product(range(5), (0.6, 0.98)):
        learner, random = learner_for("default", double_t(), seed), np.random.default_rng(seed)
        ends = []
        for _ in range(600):
            turn = learner.act(0)
            learner.learn(0, turn, 0, 1 + turn, False)
            ends.append(3 + 2 * turn + (action := learner.act(1 + turn)))
            paid = random.random() < (rate if ends[-1] == 5 else 0.1)
            learner.learn(1 + turn, action, paid, ends[-1], True)
        assert ends[300:].count(5) > 280


def test_it_follows_noisy_rewards_when_they_move():
    phases = [(0, double_t(noise=0.5)), (50, double_t((5, 3, 0, 0), noise=0.5))]
    runs = [train("default", phases, 120, seed)[1] for seed in range(20)]
    assert np.mean([run.returns[100:] for run in runs]) > 4.5


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize(("discount", "step", "goal"), [(0.95, 0, 1), (1, -1, 0)])
@pytest.mark.parametrize("wall", [".#######.", "B#######."])
def test_it_finds_the_way_round_a_corridor_that_closes(wall, discount, step, goal, slip):
    """The other way was either open all along, or opens at that moment."""
    before, after = (["........G", row, ".........", "...S....."] for row in (wall, ".#######B"))
    phases = [
        (first, grid(picture, discount, step, {"G": goal}, slip))
        for first, picture in ((0, before), (30, after))
    ]
    for seed in range(5):
        learner, history = train("default", phases, 60, seed, max_steps=200)
        assert np.median(history.lengths[40:]) <= 20
        assert steps_of(learner, after, slip) <= (14 if slip == 0 else 20)


def test_one_failed_move_does_not_send_it_exploring():
    world = grid(DYNA_MAZE, 0.95)
    learner, _ = train("default", world, 20)
    state, steps = int(world.start.argmax()), 0
    learner.learn(state, learner.greedy(state), 0, state, False)
    while not world.terminal[state]:
        action = learner.act(state)
        after = world.dynamics.next_state[world.dynamics.first[4 * state + action]]
        learner.learn(state, action, world.rewards[state, action], after, world.terminal[after])
        state, steps = int(after), steps + 1
    assert steps == 14


def test_what_lies_beyond_the_time_limit_does_not_keep_it_from_the_goal():
    world = grid(["G.S" + "." * 40], 0.95)
    assert train("default", world, 500, max_steps=10)[1].returns[300:].mean() > 0.9


def test_it_comes_close_to_the_optimum_of_the_4x3_world():
    world = four_by_three()
    policies = [train("default", world, 200, seed)[0].policy() for seed in range(20)]
    assert np.mean([expected_return(world, policy, 200) for policy in policies]) > 0.69


def test_it_comes_close_to_the_optimum_of_random_problems_that_never_end():
    for seed in range(5):
        random = np.random.default_rng(seed)
        world = Mdp(random.dirichlet([0.1] * 12, (3, 12)), random.normal(size=(12, 3)), 0.9)
        best = solve(world).values
        reached = evaluate_policy(world, train("default", world, 40, seed, 100)[0].policy())
        assert (best - reached).mean() < 0.3


def test_it_swims_up_the_river():
    """Strehl and Littman's RiverSwim: the current favours the small reward on the near bank."""
    rows = [(s, 0, max(s - 1, 0), 1, 5 * (s == 0)) for s in range(6)]
    for s, (move, chance) in itertools.product(range(6), ((1, 0.3), (0, 0.6), (-1, 0.1))):
        rows.append((s, 1, min(max(s + move, 0), 5), chance, 10_000 * (s + move == 6)))
    river = from_rows(6, 2, 0.95, rows, [])
    swims = [train("default", river, 1, seed, 5000)[0].policy().all() for seed in range(20)]
    assert sum(swims) >= 17


@pytest.mark.drill
@pytest.mark.parametrize("shape", ["scattered", "winding"])
def test_it_finds_a_shortest_route_among_100_000_states(shape):
    picture, shortest = scattered(366, 0), 730
    if shape == "winding":
        lanes = [
            ["." * 500] * 2 + [("." + "#" * 499)[:: -1 if n % 2 else 1]] for n in range(1, 101)
        ]
        picture = ["S" + "." * 499, *list(itertools.chain(*lanes))[:-1], "G" + "." * 499]
        shortest = 100 * 499 + 300
    world = grid(picture, 0.99, -1, {})
    world.discount = 1.0
    learner, _ = train("default", world, 50, max_steps=4 * world.states)
    assert expected_return(world, learner.policy(), 10**6) == -shortest
