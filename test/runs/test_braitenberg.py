import pytest
from commands import experiment, result_of, train

from epuck_rl import InputError
from epuck_rl.runs.folder import open_run
from epuck_rl.runs.settings import RunSettings


def in_folder(**settings):
    run, folder = open_run(RunSettings.from_flat({"task": "braitenberg_2b", **settings}))
    summary = run.train(folder, lambda *_: None)
    folder.release()
    return summary | {"wall_seconds": None}


@pytest.mark.parametrize("vehicle", ["2a", "2b", "3a", "3b", "4"])
def test_each_vehicle_is_a_task(vehicle):
    summary = train(f"braitenberg_{vehicle}", episodes=2)
    assert (summary["vehicle"], summary["collisions"]) == (vehicle, 0)
    assert summary["robot_seconds"] == pytest.approx(180, abs=0.2)
    assert (summary["greedy_return"] > 85) == (vehicle == "4")


def test_a_run_resumes_exactly(tmp_path):
    whole = in_folder(out=tmp_path / "a", episodes=4, seconds=20)
    in_folder(out=tmp_path / "b", episodes=1, seconds=20)
    assert in_folder(out=tmp_path / "b", episodes=4, resume=True) == whole
    assert len(set(whole["returns"])) == 4


def test_the_learned_task_pays_for_what_vehicle_4_likes():
    wired, task = experiment("braitenberg_4"), experiment("light_preference").task
    rule = task.file.light_reward
    assert (rule.low, rule.high) == (wired.wiring.low, wired.wiring.high)
    assert rule.reward * task.max_steps == 100
    assert (task.file.place, task.file.lamps) == (wired.file.place, wired.file.lamps)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vehicle": "5"}, "vehicle: input should be"),
        ({"low": 0.5}, "less than high"),
        ({"lamps": []}, "lamps: missing"),
        ({"learner": "dqn"}, "learns nothing"),
        ({"steps": 5}, "seconds=N"),
        ({"goal": "1,1"}, "goal"),
        ({"robot": "turtlebot3"}, "light sensors"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        experiment("braitenberg_4", **settings).check_runnable()


@pytest.mark.drill
def test_one_report_compares_the_wired_and_the_learned(tmp_path):
    wired = result_of("train", "braitenberg_4", "--out", tmp_path / "wired")
    learned = result_of("train", "light_preference", "--out", tmp_path / "learned")
    assert min(wired["greedy_return"], learned["greedy_return"]) > 80
    result_of("report", "wired", "learned", "--out", "both", cwd=tmp_path)
    page = (tmp_path / "both" / "report.html").read_text()
    assert "Comparison" in page
    assert "braitenberg_4" in page
    assert "light_preference" in page
