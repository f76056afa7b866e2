import math

import numpy as np
import pytest

from epuck_rl.errors import InputError
from epuck_rl.files import write_yaml
from epuck_rl.world.profiles import changed_profile, load_profile


def profile_of(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return load_profile(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize(("distribution", "kind"), [("humble", "Twist"), ("jazzy", "TwistStamped")])
def test_the_type_of_commands_in_webots_follows_the_distribution(monkeypatch, distribution, kind):
    monkeypatch.setenv("ROS_DISTRO", distribution)
    assert load_profile("epuck_webots").cmd_vel_type == kind
    assert load_profile("epuck2").cmd_vel_type == "Twist"


@pytest.mark.parametrize(("robot", "dark", "bright"), [("epuck2", 4095, 0), ("epuck_webots", 1, 2)])
def test_light_reads_in_either_direction(robot, dark, bright):
    light = load_profile(robot).light
    assert (light.brightness(0, dark), light.brightness(0, bright)) == (0, 1)


def test_a_scan_is_placed_by_its_angles_whichever_way_it_runs():
    lidar, ranges = load_profile("turtlebot3").lidar, np.linspace(1, 2, 360, dtype=np.float32)
    step = math.tau / 360
    backwards = lidar.arrange(math.pi, -step, np.roll(ranges[::-1], 181), 0.12, 3.5)
    assert (
        backwards.tolist() == lidar.arrange(0, step, ranges, 0.12, 3.5).tolist() == ranges.tolist()
    )


def test_readings_beyond_a_scans_own_limits_are_not_walls():
    beams = load_profile("turtlebot3").lidar.arrange(0, math.tau / 360, [0, 0.15, 1, 3.2], 0.2, 3)
    assert beams[:4].tolist() == [-math.inf, -math.inf, 1, math.inf]
    assert np.isnan(beams[4:]).all()


def test_a_correction_never_turns_nothing_into_something(tmp_path):
    text = f"based_on: epuck2\nproximity: {{corrections: {[[0.25, 0]] * 8}}}"
    proximity = profile_of(tmp_path, text).proximity
    assert (proximity.metres(0, 0.04), proximity.metres(0, 0.082)) == (0.01, 0.082)


def test_a_changed_profile_keeps_the_rest_of_the_file(tmp_path):
    profile_of(
        tmp_path,
        "Based-On: EPUCK2\nCmd_Vel_Type: geometry_msgs/msg/twiststamped\nLight: {Dark: 3000}",
    )
    changes = {"wheels": {"turn": 1.02}, "light": {"corrections": [[2, 0]] * 8}}
    write_yaml(tmp_path / "new.yaml", changed_profile(str(tmp_path / "mine.yaml"), changes))
    robot = load_profile(str(tmp_path / "new.yaml"))
    assert (robot.cmd_vel_type, robot.wheels.turn) == ("TwistStamped", 1.02)
    assert robot.light.brightness(3, 2250) == 0.5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("axel: 0.05", "did you mean 'axle'"),
        ("radius: four", "radius"),
        ("cmd_vel_type: Pose", "cmd_vel_type"),
        ("version: 2", "version"),
        ("tof: {corrections: [[1, 0], [1, 0]]}", "one pair for each"),
        ("tof: {topic: ps0}", "share the topic"),
        ("tof: {max_range: 3}", "nothing"),
        ("tof: null\nproximity: null", "to keep off walls"),
    ],
)
def test_a_wrong_profile_names_the_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        profile_of(tmp_path, f"based_on: epuck2\n{line}")
