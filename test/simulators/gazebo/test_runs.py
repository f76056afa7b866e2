"""Whole runs in Gazebo, as a user starts them."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.settings import RunSettings

pytestmark = pytest.mark.drill
COMMAND = [sys.executable, "-m", "epuck_rl"]
GAZEBO = ["--backend", "gazebo", "--namespace", "gazebo_drill"]


def result_of(*arguments):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_ros(progress=lambda done, total: None, **settings):
    settings = RunSettings.from_flat({"backend": "gazebo", "physics": True, **settings})
    return load_experiment(settings).train(None, progress)


@pytest.mark.parametrize("seed", range(5))
def test_the_maze_is_learned_without_a_touch_or_a_wrong_state(seed):
    result = without_ros(task="double_t", seed=seed, episodes=12)
    assert result["greedy_return"] == result["returns"][-1] == 5
    assert (result["collisions"], result["state_errors"]) == (0, 0)


def test_the_same_seed_gives_the_same_run_over_ros_in_an_exported_world_and_without_ros(tmp_path):
    world = result_of("export", "double_t", "--to", "gazebo", "--out", tmp_path)["file"]
    run = ["run", "double_t", *GAZEBO, "--seed", 3, "--episodes", 8, "--out"]
    results = [
        result_of(*run, tmp_path / "generated"),
        result_of(*run, tmp_path / "exported", "--world", world),
        without_ros(task="double_t", seed=3, episodes=8),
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


def test_a_thousand_episodes_take_no_more_memory_than_a_hundred():
    sizes = {}

    def measure(done, total):
        if done in (100, 1000):
            family = [psutil.Process(), *psutil.Process().children()]
            sizes[done] = sum(process.memory_info().rss for process in family)

    result = without_ros(measure, task="double_t", episodes=1000)
    assert (result["episodes"], result["collisions"], result["state_errors"]) == (1000, 0, 0)
    assert sizes[1000] - sizes[100] < 10e6


@contextmanager
def endless_run(folder):
    command = [*COMMAND, "run", "double_t", *GAZEBO, "--episodes", "100000", "--out", folder]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            while not any(folder.glob("checkpoint*")):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.2)
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_however_a_run_is_ended_it_leaves_no_process_and_can_go_on(tmp_path, ending):
    with endless_run(tmp_path) as run:
        family = psutil.Process(run.pid).children(recursive=True)
        assert any("server.py" in " ".join(process.cmdline()) for process in family)
        run.send_signal(ending)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    _, left = psutil.wait_procs(family, timeout=10)
    assert not [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
    if ending == signal.SIGINT:
        folder = RunFolder(tmp_path)
        episodes = folder.experiment().restored(folder)[1].episodes + 6
        result = result_of("run", "--resume", "--out", tmp_path, "--episodes", episodes)
        assert (result["returns"][-1], result["state_errors"]) == (5, 0)
