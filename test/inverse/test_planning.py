from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_matrix

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import Demonstration, evenly_spaced, read_csv
from epuck_rl.inverse.example import guided_arm, hits_obstacle
from epuck_rl.inverse.fitting import FitSettings, fit
from epuck_rl.inverse.grid import Grid
from epuck_rl.inverse.model import load_model
from epuck_rl.inverse.planning import Planner
from epuck_rl.inverse.scoring import path_distance, score_routes


@pytest.fixture(scope="module")
def arm():
    return guided_arm(150, seed=0)


@pytest.mark.parametrize("options", [{}, {"method": "smeirl"}, {"transitions": "estimated"}])
def test_plans_avoid_the_hidden_obstacle(arm, options):
    model = fit(arm[:120], FitSettings(grid=(5, 10, 5), **options))
    ends = [demo.points[[0, -1]] for demo in arm[120:]]
    straight, planned = (
        sum(map(hits_obstacle, ends)),
        sum(hits_obstacle(model.plan(*e)) for e in ends),
    )
    print(f"{30 - planned} plans and {30 - straight} straight lines avoid the obstacle")
    assert straight >= 25
    assert planned <= 1


def test_a_fit_that_goes_on_from_another_ends_near_a_fresh_one(arm):
    settings = FitSettings(grid=(5, 10, 5), bounds=(0, 100, 0, 200, 0, 100))
    first, fresh = fit(arm[:60], settings), fit(arm, settings)
    continued = fit(arm, settings, near=first)
    gaps = [np.abs(model.rewards - fresh.rewards).mean() for model in (continued, first)]
    assert gaps[0] < gaps[1] / 2


@pytest.mark.parametrize("shape", [(7, 6), (4, 5, 3)])
@pytest.mark.parametrize("mean", [-9, 0, 9])
def test_a_star_is_optimal_whatever_the_sign(shape, mean):
    rng, grid = np.random.default_rng(0), Grid(np.zeros(len(shape)), np.array(shape), shape)
    planner = Planner(grid, rng.normal(mean, 2, grid.size), grid.centres(np.arange(grid.size)))
    cell, move = np.nonzero(np.isfinite(planner.prices))
    graph = csr_matrix((planner.prices[cell, move], (cell, planner.successors[cell, move])))
    best = csgraph.floyd_warshall(graph)
    for start, goal in rng.integers(grid.size, size=(20, 2)).tolist():
        chain, cost = planner.search(start, goal)
        assert (chain[0], chain[-1]) == (start, goal)
        assert cost == pytest.approx(best[start, goal])
        assert cost == pytest.approx(graph.toarray()[chain[:-1], chain[1:]].sum())


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_a_plan_follows_a_horseshoe_and_does_not_cut_across_it(count, unit):
    angle, rng = np.linspace(0.5, 2 * np.pi - 0.5, 80), np.random.default_rng(0)
    circle = unit * np.column_stack([np.cos(angle), np.sin(angle)])
    demos = [Demonstration.checked("", circle * r) for r in rng.normal(1, 0.04, count)]
    plan = fit(demos).plan(circle[0], circle[-1])
    assert plan[[0, -1]].tolist() == circle[[0, -1]].tolist()
    assert path_distance(plan, circle) < 0.08 * unit


def test_walks_step_face_by_face_and_ignore_pauses_and_sampling():
    rng, grid = np.random.default_rng(0), Grid(np.zeros(3), np.ones(3), (6, 9, 4))
    for ends in rng.uniform(size=(30, 2, 3)):
        dense = np.repeat(evenly_spaced(ends, 50), rng.integers(1, 9, 50), axis=0)
        sparse_walk, dense_walk = grid.walks([ends, dense])
        assert sparse_walk.tolist() == dense_walk.tolist()
        assert sparse_walk[[0, -1]].tolist() == grid.cells(ends).tolist()
        assert (grid.neighbours()[sparse_walk[:-1]] == sparse_walk[1:, None]).any(axis=1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": (5, 5)}, "grid is 2D, but the demonstrations are 3D"),
        ({"grid": (1000, 1000, 1000)}, "past the limit"),
        ({"grid": (1, 1, 1)}, "finer grid"),
        ({"bounds": (0, 100, 0, 100, 0, 100)}, "demo 0 at .* is outside the grid"),
        ({"bounds": (0, 1)}, "XMIN,XMAX,YMIN,YMAX,ZMIN,ZMAX"),
    ],
)
def test_a_grid_that_does_not_suit_is_refused(arm, options, message):
    with pytest.raises(InputError, match=message):
        fit(arm[:3], FitSettings(**options))


def test_a_model_of_format_version_1_still_plans_and_predicts():
    model = load_model(Path(__file__).parents[1] / "fixtures" / "reward-v1.npz")
    plan = model.plan((0, 0), (0, 0.45))
    assert -0.12 < plan[:, 0].min() < -0.04  # the hand swings left
    so_far = Demonstration.checked("", evenly_spaced(model.plan((0, 0), (0.2, 0.4)), 30)[:24])
    assert model.predictor.names[model.predictor.probabilities(so_far).argmax()] == "phone"


@pytest.mark.drill
@pytest.mark.parametrize("task", ["openbox", "pouring"])
def test_plans_lie_half_as_far_from_a_real_arm_as_straight_lines(data, task):
    demos = read_csv(data / "demonstrations" / "robot_arm" / f"{task}.csv")
    scores = [score_routes(fit(demos[:k] + demos[k + 1 :]), [demos[k]])[0] for k in range(9)]
    planned, straight = (
        np.mean([s[f"{k}_distance"] for s in scores]) for k in ("planned", "straight")
    )
    print(f"{task}: planned {planned:.2f} cm, straight {straight:.2f} cm")
    assert planned <= straight / 2
