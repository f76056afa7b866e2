"""What an earlier release stored still opens. These fixtures are never made again; add new ones."""

import json
import shutil

import pytest
from commands import ROOT, result_of

from epuck_rl.errors import InputError
from epuck_rl.runs.folder import RunFolder, open_run
from epuck_rl.runs.report.making import report_on
from epuck_rl.runs.settings import RunSettings


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "test" / "fixtures" / "v1", tmp_path / "v1")


def resumed(path, **more):
    made, folder = open_run(RunSettings.from_flat({"resume": True, "out": path, **more}))
    return made.train(folder, lambda *_: None)


@pytest.mark.parametrize(
    ("name", "physics"), [("maze", True), ("grid", False), ("dqn", True), ("vehicle", True)]
)
def test_a_run_is_reported_and_goes_on(stored, name, physics):
    before = json.loads((stored / name / "summary.json").read_text())["returns"]
    assert report_on([stored / name])[1]["returns"] == before
    after = resumed(stored / name, episodes=len(before) + 1, physics=physics)["returns"]
    assert after[:-1] == before


def test_a_bag_is_read_alone(stored):
    expected = RunFolder(stored / "maze").load_summary()["returns"]
    assert report_on([stored / "maze" / "bag" / "bag_0.mcap"])[1]["returns"] == expected


def test_a_warehouse_goes_on(stored):
    summary = resumed(stored / "warehouse", jobs=9)
    assert (summary["delivered"], summary["duplicated"]) == (9, 0)


@pytest.mark.drill
def test_a_sweep_goes_on(stored):
    before = (stored / "sweep" / "results.jsonl").read_text()
    result_of("sweep", "--resume", "--out", stored / "sweep")
    assert (stored / "sweep" / "results.jsonl").read_text() == before
    assert (stored / "sweep" / "report.html").is_file()


def test_a_folder_from_a_later_release_is_refused(stored):
    settings = stored / "grid" / "settings.yaml"
    settings.write_text(settings.read_text().replace("version: 1", "version: 99"))
    with pytest.raises(InputError, match="version 99"):
        resumed(stored / "grid")
