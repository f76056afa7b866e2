import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from epuck_rl.cli.export import app
from epuck_rl.errors import InputError
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.report.floor_plan import FloorPlan
from epuck_rl.runs.settings import RunSettings


def export(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_all_three_share_a_folder_and_can_be_written_again(tmp_path):
    for to in ("gazebo", "Webots", "pdf") * 2:
        export("double_t", "--to", to, "--out", tmp_path / "new")
    names = sorted(path.name for path in (tmp_path / "new").iterdir())
    assert names == ["floor_plan.pdf", "world.sdf", "world.wbt"]
    assert (tmp_path / "new/floor_plan.pdf").read_bytes().startswith(b"%PDF")


def test_an_edited_world_is_never_overwritten(tmp_path):
    (tmp_path / "world.sdf").write_text("an afternoon's work")
    with pytest.raises(InputError, match="exists and differs"):
        export("double_t", "--to", "gazebo", "--out", tmp_path)
    assert (tmp_path / "world.sdf").read_text() == "an afternoon's work"


def test_a_warehouse_has_all_its_robots(tmp_path):
    world = export("warehouse", "--robots", 5, "--to", "gazebo", "--out", tmp_path)["file"]
    models = [model.get("name") for model in ElementTree.parse(world).iter("model")]
    assert models == ["floor", "walls", *(f"robot_{number}" for number in range(5))]


@pytest.mark.parametrize(
    ("task", "to", "message"),
    [("double_t", "gazbo", "did you mean 'gazebo'"), ("ten_armed", "pdf", "has no place")],
)
def test_a_mistake_writes_nothing(tmp_path, task, to, message):
    with pytest.raises(InputError, match=message):
        export(task, "--to", to, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_the_floor_plan_gives_true_lengths_and_prints_to_its_scale():
    plan = FloorPlan(load_experiment(RunSettings(task="double_t", cell=0.1)))
    figure = plan.drawing()
    (axes,) = figure.axes
    assert {"460", "620", "420", "100", "+5"} <= {text.get_text() for text in axes.texts}
    assert ("start", "", "50", "310", "", "", "facing 0° from x") in plan.rows
    assert sum(int(row[1]) for row in plan.rows if row[1]) == 3200
    assert "Scale 1:4 " in figure.texts[1].get_text()
    left, right = axes.transData.transform([(0, 0), (460, 0)])[:, 0] / figure.dpi * 25.4
    assert right - left == pytest.approx(460 / 4)
