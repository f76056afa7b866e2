import os
import sys

import pytest
import scenes

from epuck_rl.errors import InputError, RunError
from epuck_rl.simulators.backends import check_backend, make_simulator
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.gazebo import installation
from epuck_rl.simulators.gazebo.process import environment_for
from epuck_rl.world.profiles import load_profile

EPUCK = load_profile("epuck")


@pytest.mark.parametrize(
    ("backend", "name", "message"),
    [
        ("embedded", "a.sdf", "needs the backend gazebo, not embedded"),
        ("gazebo", "a.WBT", "needs the backend webots, not gazebo"),
        ("gazebo", "a.yaml", "expected an .sdf or a .wbt file"),
    ],
)
def test_a_world_is_never_passed_over_in_silence(tmp_path, backend, name, message):
    with pytest.raises(InputError, match="no such file"):
        check_backend(backend, EPUCK, tmp_path / name)
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=message):
        check_backend(backend, EPUCK, tmp_path / name)


def test_without_gazebo_the_message_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.delenv("EPUCK_RL_GAZEBO", raising=False)
    monkeypatch.setattr(installation, "__file__", str(tmp_path / "a/b/c/d/e.py"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setitem(sys.modules, "gz", None)
    with pytest.raises(InputError, match="make gazebo-env"):
        check_backend("gazebo", EPUCK, None)
    (tmp_path / ".gazebo").mkdir()
    (tmp_path / ".gazebo/ready").touch()
    assert installation.find_gazebo() == tmp_path / ".gazebo/bin/python"


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        (f'exec {sys.executable} -I -S "$@"', InputError, "neither Gazebo Ionic nor Harmonic"),
        ("echo no such library >&2", RunError, "Gazebo stopped: no such library"),
    ],
)
def test_a_python_that_cannot_run_gazebo_says_why(monkeypatch, tmp_path, script, error, message):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setenv("EPUCK_RL_GAZEBO", str(python))
    with pytest.raises(error, match=message):
        make_simulator("gazebo", scenes.scene(), [(0, 0, 0)], SimulatorSettings(), 0)


def test_gazebo_stays_on_this_machine_and_clear_of_a_sourced_ros(monkeypatch, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "GZ_IP", "GZ_SIM_RESOURCE_PATH"):
        monkeypatch.setenv(name, "theirs")
    one, other = (environment_for(tmp_path / "bin/python") for _ in range(2))
    assert [name for name in one if one[name] == "theirs"] == ["GZ_SIM_RESOURCE_PATH"]
    assert one["GZ_IP"] == "127.0.0.1"
    assert one["GZ_PARTITION"] != other["GZ_PARTITION"]
    assert one["PATH"].split(os.pathsep)[0] == str(tmp_path / "bin")


def test_without_webots_ros2_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "webots_ros2_driver", None)
    with pytest.raises(InputError, match=r"apt install .*webots-ros2-driver.*releases/tag/R2025a"):
        check_backend("webots", EPUCK, None)


def test_webots_refuses_a_robot_that_it_has_no_model_of():
    with pytest.raises(InputError, match="is neither"):
        check_backend("webots", EPUCK.model_copy(update={"wheel_radius": 0.03}), None)
