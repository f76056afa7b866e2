import json

import pytest
from commands import attempt, refusal_of, result_of
from emulated import emulated

from epuck_rl.world.profiles import load_profile

pytestmark = pytest.mark.drill


def test_doctor_lists_each_topic_and_names_what_is_off():
    with emulated("turtlebot3") as robot:
        report = result_of("doctor", *robot.naming)
        odom, scan, cmd_vel = report["topics"]
        assert (odom["rate"], scan["rate"]) == pytest.approx((20, 5), rel=0.3)
        assert (odom["qos"], scan["qos"]) == ("reliable", "best effort")
        assert cmd_vel["type"] == "geometry_msgs/msg/TwistStamped"
        assert report["installed"]["ROS 2"]

        robot.set(nan="odom")
        done = attempt("doctor", *robot.naming, "--robot", "epuck2", "--json")
        problems = "\n".join(json.loads(done.stdout)["problems"])
        assert done.returncode == 1
        for cause in (
            "odom sends only NaN",
            f"nothing publishes {robot.namespace}/tof",
            "takes geo",
        ):
            assert cause in problems
        assert not any(robot.moving())


def test_doctor_drives_a_simulator_and_checks_each_sensor():
    report = result_of("doctor", "--backend", "embedded", "--speed", 3)
    assert len(report["drive"]) == 3 + 1 + 8 + 8


def test_calibrate_saves_a_profile_that_makes_up_for_dark_walls(tmp_path):
    profile = tmp_path / "mine.yaml"
    with emulated("epuck2", "--speed", 2, wall_shade=0.5) as robot:
        robot.result_of(robot.start("calibrate", "--out", profile, "--json"))
        gains = [gain for gain, _ in load_profile(str(profile)).proximity.corrections]
        assert gains == pytest.approx([0.5] * 8, abs=0.06)
        assert "already exists" in refusal_of("calibrate", "--out", profile)
        assert robot.score()["collisions"] == 0
