"""DQN on whole tasks, through the command line."""

import pytest
from commands import attempt, result_of, train

from epuck_rl.runs.folder import RunFolder

pytestmark = pytest.mark.drill


def test_it_balances_the_cart_pole_on_most_seeds():
    runs = [train("CartPole-v1", learner="dqn", steps=50_000, seed=seed) for seed in range(3)]
    assert sum(run["greedy_return"] >= 475 for run in runs) >= 2


def test_it_reaches_a_lamp_among_obstacles_and_does_so_in_gazebo(tmp_path):
    run = tmp_path / "run"
    result_of("train", "lamp_among_obstacles", "--learner=dqn", "--out", run)
    for backend, episodes, least in (("embedded", 100, 90), ("gazebo", 15, 12)):
        given = (f"--backend={backend}", f"--episodes={episodes}", "--seed=1000")
        tested = result_of("evaluate", run, *given, "--out", tmp_path / backend)
        assert tested["episodes_ended"] >= least


def test_the_learner_node_learns_what_train_does(tmp_path):
    given = ("light_seeking", "--learner=dqn", "--steps=60", "--set=learning_starts=10")
    copies = []
    for command in ("train", "run"):
        result_of(command, *given, "--out", tmp_path / command)
        learned = RunFolder(tmp_path / command).load_checkpoint()["learner"]
        copies.append(learned["copies"].tobytes())
        assert learned["updates"] == 52
    assert copies[0] == copies[1]


@pytest.mark.parametrize("task", ["CartPole-v1", "light_seeking"])
def test_divergence_keeps_the_last_good_checkpoint(out, task):
    result_of("train", task, "--learner=dqn", "--steps=700", "--out", out)
    good = (out / "checkpoint.npz").read_bytes()
    failed = attempt("train", "--resume", "--steps=5000", "--set=learning_rate=1000", "--out", out)
    assert failed.returncode
    assert "dqn diverged" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr
    assert (out / "checkpoint.npz").read_bytes() == good
    again = ("--resume", "--steps=1000", "--set=learning_rate=0.001", "--out", out)
    assert result_of("train", *again)["steps_taken"] == 1000
