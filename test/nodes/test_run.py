"""The whole graph, as `epuck-rl run` starts it."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT, refusal_of, result_of, started, train, visiting
from geometry_msgs.msg import PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosbags.highlevel import AnyReader
from std_msgs.msg import Float64, Int32
from std_srvs.srv import Trigger

from epuck_rl.runs.folder import RunFolder

SAME = ("returns", "robot_seconds", "collisions", "state_errors", "greedy_return")


def essentials(summary):
    return {key: summary[key] for key in SAME}


def test_the_graph_in_any_number_of_processes_learns_as_the_plain_loop_does(out):
    first = result_of("run", "grid_4x3", "--episodes", 2, "--seed", 3, "--out", out)
    both = result_of("run", "--resume", "--episodes", 4, "--processes", "many", "--out", out)
    assert both["returns"][:2] == first["returns"]
    assert essentials(both) == essentials(train("grid_4x3", episodes=4, seed=3, physics=True))
    with AnyReader([out / "bag"]) as bag:
        counts = {topic: info.msgcount for topic, info in bag.topics.items()}
    assert counts["/mdp/transition"] == both["steps_taken"]
    assert counts["/odom"] == counts["/ps7"] == round(both["robot_seconds"] / 0.064)


def test_a_user_steers_the_learner_while_it_runs(out):
    arguments = ("--learner", "q_learning", "--episodes", 10**6, "--namespace", "lab/one")
    with visiting() as visitor, started("run", *arguments, "--speed", 20, "--out", out) as run:
        rewards = visitor.listen(Float64, "/lab/one/mdp/reward")
        praise = visitor.node.create_publisher(Float64, "/lab/one/mdp/outside_reward", 10)
        visitor.wait_for(lambda: rewards and praise.get_subscription_count())

        assert visitor.call(Trigger, "/lab/one/learner/pause").success
        poses = visitor.listen(Odometry, "/lab/one/odom")
        visitor.wait_for(lambda: (poses.clear(), visitor.rest(1), not poses)[-1])
        praise.publish(Float64(data=100.0))
        saved = visitor.call(Trigger, "/lab/one/learner/save").message
        changes = [Parameter("alpha", value=value).to_parameter_msg() for value in (0.25, 7.0)]
        answer = visitor.call(SetParameters, "/lab/one/learner/set_parameters", parameters=changes)
        assert [result.successful for result in answer.results] == [True, False]
        assert visitor.call(Trigger, "/lab/one/learner/resume").success
        visitor.wait_for(lambda: rewards[-1].data >= 100)

        again = refusal_of("run", "--namespace", "lab/one", "--out", out.with_name("second"))
        assert "--namespace" in again
        assert not out.with_name("second").exists()
        run.send_signal(signal.SIGINT)
        assert "--resume" in run.communicate()[1]
        assert run.returncode == 130
    folder = RunFolder(Path(saved))
    assert folder.experiment().restored(folder)[0].action_values().shape == (7, 2)


def test_a_simulated_run_keeps_away_from_someone_elses_robot(out):
    with visiting() as visitor:
        visitor.node.create_publisher(Odometry, "/theirs/odom", 10)
        commands = visitor.listen(TwistStamped, "/theirs/cmd_vel")
        assert "--namespace" in refusal_of("run", "--namespace", "theirs", "--out", out)
        visitor.rest(0.2)
    assert not commands


def test_teleop_drives_the_simulator_alone_and_an_old_command_lapses():
    simulator = [sys.executable, ROOT / "scripts" / "simulator", "--ros-args"]
    arguments = ("-p", "task:=light_seeking", "-p", "start:=1,4,0", "-r", "__ns:=/teleop")
    with visiting() as visitor, started(*arguments, command=simulator):
        poses = visitor.listen(Odometry, "/teleop/odom")
        wheel = visitor.node.create_publisher(TwistStamped, "/teleop/cmd_vel", 10)
        command = TwistStamped()
        command.twist.linear.x = 0.1
        visitor.wait_for(
            lambda: wheel.publish(command) or (poses and poses[-1].pose.pose.position.x > 0.1)
        )
        visitor.wait_for(lambda: poses[-1].twist.twist.linear.x == 0)
    assert poses[-1].pose.pose.position.x < 0.4


@pytest.mark.drill
@pytest.mark.parametrize("options", [("--speed", 8), ("--processes", "many", "--speed", 30)])
def test_speed_does_not_change_the_run(out, options):
    settings = ("light_seeking", "--episodes", 3, "--seed", 5, "--home", "drive")
    summary = result_of("run", *settings, *options, "--out", out)
    assert essentials(summary) == essentials(
        train("light_seeking", episodes=3, seed=5, home="drive")
    )
    assert summary["robot_seconds"] / summary["wall_seconds"] < options[-1] * 1.05


@pytest.mark.drill
def test_a_turtlebot_learns_a_shortest_route_on_a_real_map(data, out):
    place = (data / "maps/nav2/tb3_sandbox.yaml", "--robot", "turtlebot3")
    place += ("--start=-2,-0.5", "--goal", "2,0.5")
    summary = result_of("run", *place, "--out", out)
    assert summary["greedy_return"] == -result_of("solve", *place)["steps"]
    assert (summary["collisions"], summary["state_errors"]) == (0, 0)


@pytest.mark.drill
def test_only_a_run_that_asks_for_the_network_is_seen_from_another_machine(out):
    script = [sys.executable, ROOT / "test" / "lab_network.py", out]
    assert subprocess.check_output(["unshare", "--map-root-user", "--net", *script]) == b"/open\n"


@pytest.mark.drill
def test_the_estimator_takes_an_outside_pose():
    def node(name):
        settings = ("-p", "task:=grid_4x3", "-p", "pose_topic:=amcl_pose", "-r", "__ns:=/amcl")
        return started(ROOT / "scripts" / name, "--ros-args", *settings, command=[sys.executable])

    with visiting() as visitor, node("simulator"), node("state_estimator"):
        states = visitor.listen(Int32, "/amcl/mdp/state")
        assert visitor.wait_for(lambda: states)[0].data == 7
        amcl = visitor.node.create_publisher(PoseWithCovarianceStamped, "/amcl/amcl_pose", 1)
        pose = PoseWithCovarianceStamped()
        pose.pose.pose.position.x = pose.pose.pose.position.y = 2.5 * 0.115
        visitor.wait_for(lambda: amcl.publish(pose) or states[-1].data == 2)
