"""Whole runs in Gazebo, as a user starts them."""

import signal

import psutil
import pytest
from commands import experiment, result_of, started, train, wait_for

from epuck_rl.runs.folder import RunFolder

pytestmark = pytest.mark.drill
GAZEBO = ["--backend", "gazebo", "--namespace", "gazebo_drill"]
WITHOUT_ROS = {"backend": "gazebo", "physics": True}


@pytest.mark.parametrize("seed", range(5))
def test_the_maze_is_learned_without_a_touch_or_a_wrong_state(seed):
    result = train("double_t", seed=seed, episodes=8, **WITHOUT_ROS)
    assert result["greedy_return"] == result["returns"][-1] == 5
    assert (result["collisions"], result["state_errors"]) == (0, 0)


def test_the_same_seed_gives_the_same_run_over_ros_in_an_exported_world_and_without_ros(tmp_path):
    world = result_of("export", "double_t", "--to", "gazebo", "--out", tmp_path)["file"]
    run = ["run", "double_t", *GAZEBO, "--seed", 3, "--episodes", 5, "--out"]
    results = [
        result_of(*run, tmp_path / "generated"),
        result_of(*run, tmp_path / "exported", "--world", world),
        train("double_t", seed=3, episodes=5, **WITHOUT_ROS),
    ]
    facts = ("returns", "robot_seconds", "collisions", "state_errors")
    first, *others = ([result[fact] for fact in facts] for result in results)
    assert others == [first, first]


@pytest.mark.parametrize("task", ["double_t", "light_seeking"])
def test_a_policy_from_the_embedded_simulator_works_in_gazebo(tmp_path, task):
    result_of("train", task, "--physics", "--out", tmp_path / "learned")
    result = result_of(
        "evaluate", tmp_path / "learned", *GAZEBO, "--episodes", 50, "--out", tmp_path / "tried"
    )
    if task == "double_t":
        assert result["returns"] == [5] * 50
    else:
        assert result["episodes_ended"] >= 45


def test_memory_stays_flat():
    sizes = {}

    def measure(done, total):
        if done in (20, 200):
            family = [psutil.Process(), *psutil.Process().children()]
            sizes[done] = sum(process.memory_info().rss for process in family)

    result = experiment("double_t", episodes=200, **WITHOUT_ROS).train(None, measure)
    assert (result["episodes"], result["collisions"], result["state_errors"]) == (200, 0, 0)
    assert sizes[200] - sizes[20] < 4e6


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_however_a_run_is_ended_it_leaves_no_process_and_can_go_on(out, ending):
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with started("run", "double_t", *GAZEBO, "--episodes", 100_000, "--out", out, **heed) as run:
        wait_for(lambda: any(out.glob("checkpoint*")) or run.poll() is not None)
        family = psutil.Process(run.pid).children(recursive=True)
        assert any("server.py" in " ".join(process.cmdline()) for process in family)
        run.send_signal(ending)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    _, left = psutil.wait_procs(family, timeout=10)
    assert not [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
    if ending == signal.SIGINT:
        folder = RunFolder(out)
        episodes = folder.experiment().restored(folder)[1].episodes + 6
        result = result_of("run", "--resume", "--out", out, "--episodes", episodes)
        assert (result["returns"][-1], result["state_errors"]) == (5, 0)
