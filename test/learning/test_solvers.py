import itertools

import numpy as np
import pytest
from scipy import sparse
from textbook_worlds import (
    DOWN,
    DYNA_MAZE,
    LEFT,
    MOVES,
    RIGHT,
    UP,
    assembly_line,
    cliff,
    four_by_three,
    from_rows,
    grid,
)

from epuck_rl.errors import InputError
from epuck_rl.learning.mdp import Mdp
from epuck_rl.learning.returns import expected_return
from epuck_rl.learning.solvers import METHODS, evaluate_policy, solve

every_method = pytest.mark.parametrize("method", METHODS)
# The 4x3 world's states, by (column, row) from the bottom left.
AT = {(1, 3): 0, (2, 3): 1, (3, 3): 2, (1, 2): 4, (3, 2): 5} | {(c, 1): 6 + c for c in range(1, 5)}


@every_method
def test_the_4x3_world_has_the_published_utilities_and_policy(method):
    solution, states = solve(four_by_three(), method=method), list(AT.values())
    published = [0.812, 0.868, 0.918, 0.762, 0.660, 0.705, 0.655, 0.611, 0.388]
    assert solution.values[states] == pytest.approx(published, abs=5e-4)
    assert solution.values[AT[1, 1]] == pytest.approx(0.705308, abs=2e-6)
    assert solution.policy[states].tolist() == [RIGHT] * 3 + [UP] * 3 + [LEFT] * 3


@pytest.mark.parametrize(
    ("step", "cell", "before", "after"),
    [
        (-1.64971, (3, 2), RIGHT, UP),
        (-1.56426, (3, 1), RIGHT, UP),
        (-0.73114, (1, 1), RIGHT, UP),
        (-0.45262, (4, 1), UP, LEFT),
        (-0.08499, (2, 1), RIGHT, LEFT),
        (-0.04483, (3, 1), UP, LEFT),
        (-0.02736, (3, 2), UP, LEFT),
        (-0.02215, (4, 1), LEFT, DOWN),
    ],
)
def test_the_4x3_policy_changes_in_one_cell_at_each_threshold(step, cell, before, after):
    below, above = (solve(four_by_three(step + side), 1e-9).policy for side in (-2e-5, 2e-5))
    assert np.flatnonzero(below != above).tolist() == [AT[cell]]
    assert (below[AT[cell]], above[AT[cell]]) == (before, after)


def five_by_five():
    rows = []
    for row, column, action in itertools.product(range(5), range(5), range(4)):
        r, c = row + MOVES[action][0], column + MOVES[action][1]
        step = (5 * r + c, 0) if 0 <= r < 5 and 0 <= c < 5 else (5 * row + column, -1)
        to, reward = {(0, 1): (21, 10), (0, 3): (13, 5)}.get((row, column), step)
        rows.append((5 * row + column, action, to, 1, reward))
    return from_rows(25, 4, 0.9, rows, [])


@every_method
def test_the_5x5_gridworld_has_the_published_optimal_values(method):
    published = [
        [22.0, 24.4, 22.0, 19.4, 17.5],
        [19.8, 22.0, 19.8, 17.8, 16.0],
        [17.8, 19.8, 17.8, 16.0, 14.4],
        [16.0, 17.8, 16.0, 14.4, 13.0],
        [14.4, 16.0, 14.4, 13.0, 11.7],
    ]
    values = solve(five_by_five(), method=method).values
    assert values == pytest.approx(np.ravel(published), abs=0.051)
    assert values[1] == pytest.approx(10 / (1 - 0.9**5), abs=1e-6)


def test_the_5x5_gridworld_has_the_published_values_of_the_random_policy():
    published = [
        [3.3, 8.8, 4.4, 5.3, 1.5],
        [1.5, 3.0, 2.3, 1.9, 0.5],
        [0.1, 0.7, 0.7, 0.4, -0.4],
        [-1.0, -0.4, -0.4, -0.6, -1.2],
        [-1.9, -1.3, -1.2, -1.4, -2.0],
    ]
    values = evaluate_policy(five_by_five(), np.full((25, 4), 0.25))
    assert values == pytest.approx(np.ravel(published), abs=0.051)


def test_the_assembly_line_has_its_true_fixed_point():
    q = solve(assembly_line()).q
    assert q[1:, 0] == pytest.approx([-9.17, 1.67, 3.33, 6.67], abs=0.005)
    assert q[:-1, 1] == pytest.approx([1.67, 3.33, 6.67, 13.33], abs=0.005)
    assert q[0, 0] == q[4, 1] == -np.inf


@every_method
def test_the_cliff_and_the_dyna_maze_have_their_shortest_routes(method):
    assert expected_return(cliff(), solve(cliff(), method=method).policy, 100) == -13
    maze = grid(DYNA_MAZE, 0.95)
    assert solve(maze, method=method).values @ maze.start == pytest.approx(0.95**13)


def random_problem(random, discount, states):
    """Dense tables. Without a discount, the last state ends episodes and every step costs."""
    actions = random.integers(1, 5)
    moves = np.zeros((actions, states, states))
    for action, state in np.ndindex(actions, states):
        width = random.integers(1, 4)
        np.add.at(
            moves[action, state], random.integers(states, size=width), random.dirichlet([1] * width)
        )
    rewards = random.normal(size=(states, actions)) * 10.0 ** random.integers(-2, 3)
    if discount == 1:
        rewards = -abs(rewards) * (random.random(rewards.shape) < random.choice([0.9, 1]))
        moves[0] = 0.8 * moves[0] + 0.2 * np.eye(states, k=1)
    if discount == 1 or random.random() < 0.5:
        moves[:, -1], rewards[-1] = np.eye(states)[-1], 0
    return moves, rewards


def by_linear_solve(moves, rewards, discount, policy):
    states = np.arange(len(policy))
    # The least-norm solution gives 0 to states that stay among themselves and pay nothing.
    equations = np.eye(len(policy)) - discount * moves[policy, states]
    paying = np.linalg.matrix_power(moves[policy, states] + np.eye(len(policy)), len(policy))
    paying = paying @ (rewards[states, policy] != 0) > 0
    values = np.zeros(len(policy))
    values[paying] = np.linalg.solve(equations[paying][:, paying], rewards[states, policy][paying])
    return values


@every_method
@pytest.mark.parametrize("discount", [0, 0.5, 0.95, 0.999, 1])
def test_random_problems_agree_with_a_direct_linear_solve(method, discount):
    for seed in range(12):
        random = np.random.default_rng(seed)
        moves, rewards = random_problem(random, discount, random.integers(2, 40))
        solution = solve(Mdp(moves, rewards, discount), 1e-6, method)
        exact = by_linear_solve(moves, rewards, discount, solution.policy)
        assert abs(solution.values - exact).max() <= solution.error_bound <= 1e-6
        assert (rewards + discount * (moves @ exact).T <= exact[:, None] + 1e-7).all()


@pytest.mark.parametrize("tolerance", [1, 1e-2, 1e-4])
@pytest.mark.parametrize("discount", [0.99, 1])
def test_a_loose_tolerance_still_bounds_the_error(discount, tolerance):
    for seed in range(12):
        mdp = Mdp(*random_problem(np.random.default_rng(seed), discount, 30), discount)
        loose, exact = solve(mdp, tolerance), solve(mdp, method="policy_iteration")
        assert abs(loose.values - exact.values).max() <= loose.error_bound + exact.error_bound
        assert loose.error_bound <= tolerance


def test_a_large_sparse_problem_gets_the_same_values_by_every_method():
    moves, rewards = random_problem(np.random.default_rng(1), 0.99, 600)
    mdp = Mdp([sparse.csr_matrix(matrix) for matrix in moves], rewards, 0.99)
    assert np.ptp([solve(mdp, method=method).values for method in METHODS], axis=0).max() < 2e-6


def test_a_discount_next_to_one_does_not_stall():
    ring = [np.roll(np.eye(50), 1, axis=1)]
    values = solve(Mdp(ring, np.eye(50, 1), 1 - 1e-7), method="value_iteration").values
    assert values[0] == pytest.approx(1 / (1 - (1 - 1e-7) ** 50))


def test_a_goal_whose_value_is_below_the_tolerance_still_draws_the_policy():
    corridor = grid(["S" + "." * 600 + "G"], 0.95)
    assert expected_return(corridor, solve(corridor).policy, 601) == 1


def test_where_waiting_is_free_the_policy_still_goes_for_the_goal():
    maze = grid(DYNA_MAZE, 1.0)
    assert expected_return(maze, solve(maze).policy, 100) == 1


def test_waiting_for_ever_at_no_cost_beats_a_costly_end():
    solution = solve(grid(["S.P"], 1.0, pays={"P": -1}))
    assert solution.values.tolist() == [0, 0, 0]
    assert solution.policy[1] != RIGHT


@every_method
@pytest.mark.parametrize("world", [four_by_three(0.1), grid(["S.#G"], 1.0, -1)])
def test_values_that_run_away_are_refused(method, world):
    with pytest.raises(InputError, match="do not converge: from state"):
        solve(world, method=method)


def test_a_policy_that_never_ends_is_refused():
    with pytest.raises(InputError, match="do not converge"):
        evaluate_policy(cliff(), np.full(48, LEFT))


@pytest.mark.parametrize(
    ("moves", "rewards", "discount", "cause"),
    [
        ([[[0.5, 0.4], [0, 1]]], [[1], [0]], 0.9, "action 0 in state 0 sum to 0.9, not 1"),
        ([[[1.5, -0.5], [0, 1]]], [[1], [0]], 0.9, "negative or NaN"),
        ([[[1, 0], [np.nan, 1]]], [[1], [0]], 0.9, "negative or NaN"),
        ([np.eye(2)], [[1], [np.nan]], 0.9, r"rewards: .* not nan at \[1, 0\]"),
        ([np.eye(2)], [[1, 0]], 0.9, "rewards: expected 2 x 1"),
        ([np.eye(2), np.eye(3)], [[1], [0]], 0.9, "all of one size"),
        ([np.eye(2)], [[1], [0]], 1.01, "discount"),
    ],
)
def test_a_wrong_problem_gets_a_message_that_names_the_cause(moves, rewards, discount, cause):
    with pytest.raises(InputError, match=cause):
        Mdp(moves, rewards, discount)


def test_wrong_options_and_states_are_refused():
    with pytest.raises(InputError, match="next state 2 is not one of 0 to 1"):
        from_rows(2, 1, 0.9, [(0, 0, 2, 1, 0)], [1])
    with pytest.raises(InputError, match="did you mean 'policy_iteration'"):
        solve(cliff(), method="policy iterations")
    with pytest.raises(InputError, match="tolerance"):
        solve(cliff(), tolerance=0)
