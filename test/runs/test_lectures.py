"""The lectures' tasks, the trace, and resuming a run on a task's MDP."""

import io

import pytest
from commands import ROOT, experiment, train

from epuck_rl.learning.catalogue import LEARNERS
from epuck_rl.runs.folder import RunFolder

NAMES = [*(name for name in LEARNERS if name != "dqn"), f"{ROOT}/examples/my_learner.py:Restless"]


@pytest.mark.parametrize(
    ("task", "best"), [("cliff", -13), ("moving_rewards", 5), ("blocked_corridor", -15)]
)
def test_the_default_learner_ends_on_the_best_route(task, best):
    summary = train(task)
    assert summary["returns"][-1] == summary["greedy_return"] == summary["optimal_return"] == best


def test_the_dyna_maze_and_the_cliff_are_the_books():
    assert experiment("dyna_maze").task.states == 47
    assert train("dyna_maze")["lengths"][-1] == 14
    assert experiment("cliff").phases[0][1].rewards.min() == -100


@pytest.mark.parametrize("learner", NAMES, ids=lambda name: name.rpartition(":")[2])
def test_a_run_resumed_in_the_middle_of_an_episode_is_the_unbroken_one(learner, tmp_path):
    for steps in (101, 202, 400):
        run = experiment("grid_4x3", learner=learner, steps=steps, seed=2)
        resumed = run.train(RunFolder(tmp_path), lambda *_: None)
    assert resumed == train("grid_4x3", learner=learner, steps=400, seed=2)


@pytest.mark.parametrize("learner", NAMES[:-1])
def test_a_traced_run_is_the_same_run(learner, capsys):
    traced = train("grid_4x3", learner=learner, steps=60, trace=True)
    compiled = train("grid_4x3", learner=learner, steps=60)
    for key in ("returns", "rms_errors", "entropies", "surprisals"):
        assert traced[key] == pytest.approx(compiled[key])
    assert capsys.readouterr().out.count("TD error=") == 60


def test_the_trace_shows_the_slides_updates(capsys):
    train("assembly_line", learner="q_learning", steps=20, trace=True, seed=0)
    shown = " ".join(capsys.readouterr().out.split())
    assert "s=4 a=right r=10 s'=5 TD error=10 Q(4, right): 0 -> 10" in shown
    assert "Q(5, left): 0 -> 5 1 2 3 4 5 left - 0 0 0 5 right 0 0 0 10 -" in shown


def test_step_waits_after_each_update(monkeypatch):
    monkeypatch.setattr("sys.stdin", keys := io.StringIO("\n" * 5))
    train("assembly_line", steps=3, step=True)
    assert keys.read() == "\n" * 2
