"""The command lines that webots_ros2's own launch actions make of ours."""

import os
from pathlib import Path

import pytest
import scenes

from epuck_rl.errors import InputError
from epuck_rl.simulators.webots.launching import LAUNCHED, webots_actions

pytest.importorskip("webots_ros2_driver", reason="no package registry has webots_ros2")


@pytest.fixture
def version(tmp_path, monkeypatch):
    """Upstream takes any folder with this file for Webots. Nothing here is run."""
    monkeypatch.setattr(os, "environ", {**os.environ, "DISPLAY": ":0", "HOME": str(tmp_path)})
    os.environ["ROS2_WEBOTS_HOME"] = os.environ["WEBOTS_HOME"] = str(tmp_path)
    (tmp_path / "resources").mkdir()
    (path := tmp_path / "resources/version.txt").write_text("R2025a")
    return path


def test_webots_and_a_driver_for_each_robot(version, tmp_path):
    from launch import LaunchContext
    from launch.actions import ExecuteProcess, SetEnvironmentVariable
    from launch.utilities import perform_substitutions

    starts = {"left": (0, 0.1, 0), "right": (0, -0.1, 0)}
    actions, context = webots_actions(scenes.scene(), starts, "/lab", None, False), LaunchContext()
    for action in actions:
        if isinstance(action, SetEnvironmentVariable):
            action.execute(context)
    webots, *drivers = (
        list(filter(None, (perform_substitutions(context, word) for word in action.cmd)))
        for action in actions
        if isinstance(action, ExecuteProcess)
    )
    program, port, *quiet, world, batch, mode = webots
    assert (program, batch, mode) == (str(tmp_path / "webots"), "--batch", "--mode=fast")
    assert quiet == ["--no-rendering", "--stdout", "--stderr", "--minimize"]
    Path(world).unlink()
    folder = Path(context.environment[LAUNCHED]).parent
    for number, (name, driver) in enumerate(zip(starts, drivers, strict=True)):
        assert driver[0].endswith("scripts/webots-controller")
        assert driver[1:] == [
            *(f"--robot-name=robot_{number}", "--protocol=ipc", port, "ros2", "--ros-args"),
            *("-r", f"__ns:=/lab/{name}", "-p", f"robot_description:={folder}/robot_{number}.urdf"),
        ]
    assert context.environment["PYTHONPATH"].startswith(str(folder))
    assert (folder / "epuck_rl_webots_plugin.py").is_file()


def test_an_old_webots_is_refused(version):
    version.write_text("R2023b")
    with pytest.raises(InputError, match=r"R2023b .* too old"):
        webots_actions(scenes.scene(), {"": (0, 0, 0)}, "", None, False)


def test_a_missing_webots_is_named_and_nobody_is_asked(version, monkeypatch):
    monkeypatch.setattr("webots_ros2_driver.utils.get_webots_home", lambda: None)
    with pytest.raises(InputError, match="Webots was not found: install Webots R2025a"):
        webots_actions(scenes.scene(), {"": (0, 0, 0)}, "", None, False)
