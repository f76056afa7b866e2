"""`--backend robot` against the emulator, over the real ROS graph."""

import ast
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest
from commands import ROOT, wait_for
from emulated import STOP_SECONDS, emulated

from epuck_rl.nodes import guard

drill = pytest.mark.drill
ONE_EPISODE = ("--episodes", 1, "--json")


def child_of(run, word):
    (child,) = (p for p in psutil.Process(run.pid).children() if word in p.cmdline()[:5])
    return child


def test_the_guard_needs_only_ros_and_python_3_8():
    tree = ast.parse(Path(guard.__file__).read_text(), feature_version=(3, 8))
    names = {a.name for node in ast.walk(tree) if isinstance(node, ast.Import) for a in node.names}
    names |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    foreign = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    assert foreign == {"rclpy", "geometry_msgs", "nav_msgs", "sensor_msgs", "std_msgs"}


def test_the_robot_stops_when_its_ranges_fall_silent_and_when_the_run_is_killed(out):
    with emulated() as robot:
        run = robot.run(out)
        robot.wait_for_motion(run)
        assert robot.seconds_to_stop(partial(robot.set, silent="tof"), 1) <= STOP_SECONDS
        robot.set(silent="")
        robot.wait_for_motion(run)
        watchdog = child_of(run, guard.__name__)
        assert robot.seconds_to_stop(run.kill, 1) <= STOP_SECONDS
        wait_for(lambda: not watchdog.is_running() or watchdog.status() == psutil.STATUS_ZOMBIE)


@drill
def test_it_learns_the_maze_in_each_dialect_over_a_bad_link(tmp_path):
    faults = {"delay": 0.1, "loss": 0.05, "doubles": 0.02, "speed_share": 0.92, "clockwise": True}
    with ExitStack() as stack:
        runs = {}
        for name in ("turtlebot3", "epuck2", "epuck_webots"):
            robot = stack.enter_context(emulated(name, "--speed", 1.5, **faults))
            runs[robot] = robot.run(tmp_path / name, "--episodes", 4, "--json")
        for robot, run in runs.items():
            result = robot.result_of(run)
            assert result["greedy_return"] == result["optimal_return"] == 5
            assert robot.score() == {"state_errors": 0, "collisions": 0}
            assert (result["collisions"], result["steps_taken"]) == (0, 8)


@drill
def test_it_stands_while_a_sensor_stops_repeats_or_sends_nan_and_gives_up_in_the_end(out):
    cases = [("silent", "odom"), ("repeating", "odom"), ("nan", "odom")]
    cases += [("repeating", "tof"), ("nan", "ps")]
    with emulated() as robot:
        run = robot.run(out)
        for fault, topic in cases:
            robot.wait_for_motion(run)
            seconds = robot.seconds_to_stop(partial(robot.set, **{fault: topic}), 1)
            print(f"{topic} {fault}: stopped after {seconds:.2f} s")
            assert seconds <= STOP_SECONDS, (fault, topic)
            robot.set(**{fault: ""})
        robot.wait_for_motion(run)
        run.send_signal(signal.SIGSTOP)
        seconds = robot.seconds_to_stop(lambda: None)
        run.send_signal(signal.SIGCONT)
        assert seconds <= STOP_SECONDS
        robot.wait_for_motion(run)
        robot.set(silent="ps3")
        assert "ps3" in robot.ending_of(run)
        assert robot.score() == {"state_errors": 0, "collisions": 0}


def spoil_the_first_step(robot, out, **fault):
    """The message with which the run ends, once the robot has stopped and learned nothing."""
    run = robot.run(out, *ONE_EPISODE)
    robot.visitor.wait_for(lambda: abs(robot.truth[-1].pose.pose.position.y) > 0.05 or run.poll())
    assert robot.seconds_to_stop(partial(robot.set, **fault), watch=2) < 1
    ending = robot.ending_of(run)
    assert not robot.transitions
    assert not (out / "checkpoint.npz").exists()
    return ending


@drill
def test_a_robot_that_is_picked_up_stops_and_learns_nothing(out):
    with emulated() as robot:
        assert "does not know where it is" in spoil_the_first_step(robot, out, lifted=True)


@drill
def test_odometry_that_freezes_under_new_stamps_stops_the_robot_and_teaches_nothing(out):
    with emulated() as robot:
        assert spoil_the_first_step(robot, out, stuck="odom")


@drill
def test_a_clock_that_jumps_back_ends_the_run_and_the_robot_finds_itself_to_resume(out):
    with emulated() as robot:
        assert "clock jumped back" in spoil_the_first_step(robot, out, clock_shift=-60.0)
        run = robot.run(out, "--resume", "--json")
        robot.wait_for_motion(run)
        robot.set(clock_shift=3600.0)  # a jump forward does no harm
        assert robot.result_of(run)["steps_taken"] == 2
        assert robot.score() == {"state_errors": 0, "collisions": 0}


@drill
@pytest.mark.parametrize("victim", ["pilot", guard.__name__])
def test_the_robot_stops_whichever_process_is_killed(out, victim):
    with emulated() as robot:
        run = robot.run(out, "--processes", "many" if victim == "pilot" else "one")
        robot.wait_for_motion(run)
        assert robot.seconds_to_stop(child_of(run, victim).kill) <= STOP_SECONDS
        assert "has ended" in robot.ending_of(run)


@drill
def test_with_the_guard_on_the_robot_it_stops_when_the_link_is_cut(out):
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        sys.executable,
        ROOT / "test/cut_link.py",
        out,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert 0 < float(done.stdout) <= STOP_SECONDS


@drill
def test_it_refuses_to_move_among_two_robots_or_with_the_wrong_type_or_with_none(tmp_path):
    with emulated() as robot:
        wrong_type = robot.run(tmp_path / "type", "--robot", "epuck")
        nobody = robot.run(tmp_path / "nobody", "--namespace", f"{robot.namespace}/nobody")
        assert "takes geometry_msgs/msg/Twist on" in robot.ending_of(wrong_type)
        assert "nothing publishes" in robot.ending_of(nobody)
        robot.start("emulate", "--seed", 1)
        robot.visitor.wait_for(
            lambda: robot.visitor.node.count_publishers(f"{robot.namespace}/odom") == 2
        )
        assert "2 robots publish" in robot.ending_of(robot.run(tmp_path / "two"))
        assert not any(robot.moving())
