import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from epuck_rl.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
ROOM, DETOUR = EXAMPLES / "room.yaml", EXAMPLES / "detour.csv"
MODEL = Path(__file__).parents[1] / "fixtures" / "reward-v1.npz"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives what it printed or its error."""
    monkeypatch.chdir(tmp_path)

    def cli(*words):
        monkeypatch.setattr(sys, "argv", ["epuck-rl", *map(str, words)])
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr().out
        return exit_.value.code or (json.loads(printed) if "--json" in words else printed)

    return cli


def keeps_to_the_detour(route):
    cells = [tuple(map(int, cell.split(","))) for cell in route]
    return cells[-1] == (6, 3) and all(row <= 1 for column, row in cells if 2 <= column <= 4)


def test_fit_then_plan_then_predict(cli):
    cli("irl", "example", "reaching", "old.csv", "--count", 30)
    Path("old.csv").write_text(Path("old.csv").read_text().replace("cup", "<b>$cup"))
    fitted = cli("irl", "fit", "old.csv", "--grid", "15,15", "--out", "model", "--json")
    held_out = fitted["held_out"]
    assert (fitted["demonstrations"], held_out["demonstrations"]) == (30, 6)
    assert held_out["planned_distance"] < held_out["straight_distance"]
    assert "already exists" in cli("irl", "fit", "old.csv", "--out", "model")

    ends = ("--start", "0,0", "--goal", "-0.2,0.4")
    path = cli("irl", "plan", "model", *ends, "--out", "plan", "--json")["path"]
    assert (path[0], path[-1]) == ([0, 0], [-0.2, 0.4])
    assert np.loadtxt("plan/path.csv", delimiter=",", skiprows=1).tolist() == path
    assert cli("irl", "plan", "model", *ends) == Path("plan/path.csv").read_text()

    predicted = cli("irl", "predict", "model", "old.csv", "--seen", 0.7, "--out", "seen", "--json")
    assert predicted["accuracy"] >= max(predicted["baselines"].values())
    assert predicted["learned_from"] == 30
    page = Path("seen/report.html").read_text()
    assert "&lt;b&gt;$cup" in page
    assert "<b>$cup" not in page


def test_a_3d_report_has_slices_and_three_views(cli):
    cli("irl", "example", "arm", "arm.csv", "--count", 10)
    assert "5 x 10 x 5" in cli("irl", "fit", "arm.csv", "--grid", "5,10,5", "--out", "model")
    assert Path("model/report.html").read_text().count("image/svg+xml;base64") >= 4
    assert "has no targets" in cli("irl", "predict", "model", "arm.csv")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("plan", MODEL, "--start", "9,9", "--goal", "0,0"), "start at 9,9 is outside the grid"),
        (("plan", MODEL, "--start", "0,0,0", "--goal", "0,0"), "the start is 3D"),
        (("plan", MODEL, "--start", "nan,0", "--goal", "0,0"), "finite number"),
        (("plan", MODEL, "--start", "0,0"), "give --start and --goal"),
        (("plan", DETOUR, "--start", "0,0", "--goal", "0,0"), "not a learned reward"),
        (("predict", MODEL, DETOUR, "--seen", "50"), "seen: input should be less than"),
        (("fit", "missing.csv"), "No such file"),
        (("fit", DETOUR, "--task", "light_seeking"), "cells or junctions"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, words, message):
    error = cli("irl", *words)
    assert message in error
    assert "\n" not in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize("options", [("--grid", "25,15"), ("--task", ROOM)])
def test_a_learned_reward_is_a_tasks_reward(cli, options):
    cli("irl", "fit", DETOUR, *options, "--out", "model")
    solved = cli("solve", ROOM, "--set", "learned_reward=model", "--json")
    assert keeps_to_the_detour(solved["route"])
    plan = cli("irl", "plan", "model", "--start", "0.06,0.17", "--goal", "0.75,0.17", "--json")
    assert max(y for _, y in plan["path"]) > 0.45


@pytest.mark.drill
def test_an_epuck_drives_a_learned_reward_and_its_bag_teaches_the_same(cli):
    def over_ros(*words):
        command = [sys.executable, "-m", "epuck_rl", *map(str, words), "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    cli("irl", "fit", DETOUR, "--out", "model")
    run = over_ros("run", ROOM, "--set", "learned_reward=model", "--episodes", 12, "--out", "run")
    assert keeps_to_the_detour(run["route"])
    assert run["returns"][-1] == pytest.approx(run["optimal_return"])
    assert run["collisions"] == 0

    over_ros("evaluate", "run", "--episodes", 3, "--processes", "one", "--out", "shown")
    for name, options in {"grid": (), "task": ("--task", ROOM)}.items():
        assert cli("irl", "fit", "shown", *options, "--out", name, "--json")["demonstrations"] == 3
        solved = cli("solve", ROOM, "--set", f"learned_reward={name}", "--json")
        assert keeps_to_the_detour(solved["route"])
