from dataclasses import replace

import numpy as np
import pytest

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import Demonstration, read_csv
from epuck_rl.inverse.example import reaching
from epuck_rl.inverse.fitting import FitSettings, fit
from epuck_rl.inverse.following import Follower
from epuck_rl.inverse.scoring import accuracies, score_predictions, split
from epuck_rl.inverse.targets import BASELINES, with_targets

TRAINING, NEW = reaching(30, seed=0), reaching(30, seed=1)


@pytest.fixture(scope="module")
def predictor():
    return fit(TRAINING, FitSettings(grid=(20, 20))).predictor


def test_a_learned_habit_beats_every_baseline(predictor):
    score = score_predictions(predictor, NEW, 0.5)
    assert score["accuracy"] > max(0.85, *score["baselines"].values())
    cups = [demo.points[-1] for demo in TRAINING if demo.target == "cup"]
    assert predictor.targets()["cup"] == pytest.approx(np.mean(cups, axis=0))


def test_no_point_of_the_future_reaches_the_predictor(predictor):
    """The rest of the movement is mirrored and slowed, which keeps its length."""
    demo, seen = NEW[0], len(NEW[0].first_part(0.4).points)
    points, times = demo.points.copy(), demo.times.copy()
    points[seen:], times[seen:] = 2 * points[seen - 1] - points[seen:], times[seen:] + 100
    both = [demo, replace(demo, points=points, times=times)]
    first, second = score_predictions(predictor, both, 0.4)["predictions"]
    assert first == second


def test_a_wait_before_moving_and_the_unit_of_time_hardly_matter(predictor):
    part = NEW[1].first_part(0.5)
    points = np.vstack([np.repeat(part.points[:1], 100, axis=0), part.points])
    waited = Demonstration.checked(
        "", points, 1000 * np.r_[np.linspace(-5, -0.01, 100), part.times]
    )
    assert predictor.probabilities(waited) == pytest.approx(predictor.probabilities(part), abs=0.02)


def test_a_stream_is_cut_at_jumps_pauses_and_time_going_back(predictor):
    follower, part = Follower(predictor, pause=2), NEW[2].first_part(0.6)

    def after(demo, begun):
        for seconds, point in zip(demo.times, demo.points.tolist(), strict=True):
            follower.add(begun + seconds, tuple(point))
        follower.add(begun + seconds, (np.nan, 0))
        return follower.probabilities()

    alone = predictor.probabilities(part)
    after(NEW[0], 0)
    assert after(part, 1.5) == pytest.approx(alone)
    assert after(part, 0) == pytest.approx(alone)
    after(replace(part, points=part.points[::-1]), 1)
    assert after(part, 10) == pytest.approx(alone, abs=0.02)


def test_baselines_on_a_parabola():
    t = np.linspace(0, 1, 20)
    positions = np.array([[1.2, 0.8], [1.8, 1.7], [1.8, 3.24]])
    part = Demonstration.checked("", np.column_stack([t, t**2]), t)
    assert [guess(part, positions) for guess in BASELINES.values()] == [0, 1, 2]


def test_clusters_of_ends_stand_in_for_missing_targets():
    found = with_targets([replace(demo, target="") for demo in TRAINING])
    assert [demo.target for demo in found] == ["1", "2", "3"] * 10


def test_an_unknown_target_is_named(predictor):
    with pytest.raises(InputError, match="demo 0: the model has no target 'cap'; did you mean"):
        score_predictions(predictor, [replace(NEW[0], target="cap")], 0.5)


def test_the_last_of_each_target_are_held_out():
    assert split("abcdefg", "xxxxyyz", 0.5) == (list("abeg"), list("cdf"))


def errors(training, held_out):
    """Ours and each baseline's, with 30%, 50% and 70% seen."""
    predictor = fit(training).predictor
    scores = [accuracies(score_predictions(predictor, held_out, s)) for s in (0.3, 0.5, 0.7)]
    return np.rint([[len(held_out) * (1 - right) for right in s.values()] for s in scores])


@pytest.mark.drill
def test_real_mouse_movements(data):
    demos = read_csv(data / "demonstrations" / "mouse_reaching" / "reaches.csv")
    first, last = demos[:380], demos[380:]
    folds = sum(errors(first[:k] + first[k + 76 :], first[k : k + 76]) for k in range(0, 380, 76))
    held_out = errors(first, last)
    print(f"errors of ours, {', '.join(BASELINES)}", folds, held_out, sep="\n")
    assert (folds[:, 0] < folds[:, 1:].min(axis=1)).all()
    assert (held_out[1:, 0] < held_out[1:, 1:].min(axis=1)).all()
    assert held_out[1, 0] <= held_out[1, -1] / 2
    # With 30% seen, the nearest target makes a few errors fewer than we do on the last third.
    assert held_out[0, 0] < held_out[0, 2:].min()
