import pytest
from commands import result_of, started, train, visiting
from geometry_msgs.msg import Point, PointStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Float64


def same_figures(one, other):
    return all(one[name] == other[name] for name in ("returns", "last_light", "collisions"))


def test_a_run_over_ros_is_the_run_without(out):
    summary = result_of("run", "braitenberg_2b", "--episodes=2", "--set=seconds=8", "--out", out)
    assert same_figures(summary, train("braitenberg_2b", episodes=2, seconds=8))


@pytest.mark.drill
def test_it_resumes_with_unstamped_commands_in_many_processes(out):
    given = ("--robot=epuck2", "--home=drive", "--processes=many", "--set=seconds=8", "--out", out)
    result_of("run", "braitenberg_2b", "--episodes=2", *given)
    summary = result_of("run", "--resume", "--episodes=3", "--out", out)
    assert same_figures(
        summary, train("braitenberg_2b", robot="epuck2", home="drive", episodes=3, seconds=8)
    )


@pytest.mark.drill
@pytest.mark.parametrize("how", ["--backend=embedded", "--backend=gazebo", "--set=paced=true"])
def test_parameters_and_the_lamp_change_while_it_runs(out, how):
    given = ("--set=seconds=1e5", "--speed=8", "--namespace=live", "--start=3,6", "--out", out)
    with started("run", "braitenberg_4", how, *given), visiting() as visitor:
        heard = visitor.listen(Float64, "live/brightness")
        lamp = visitor.node.create_publisher(PointStamped, "live/lamp", 1)

        def settles(low, high, ticks=50):
            heard.clear()
            visitor.wait_for(lambda: sum(low < m.data < high for m in heard[-ticks:]) == ticks)

        def change(**values):
            given = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
            answer = visitor.call(
                SetParameters, "live/braitenberg/set_parameters", parameters=given
            )
            return [result.reason for result in answer.results if not result.successful]

        settles(0.15, 0.4)
        visitor.wait_for(lamp.get_subscription_count)
        visitor.rest(0.3)
        lamp.publish(PointStamped(point=Point(x=1.1, y=1.0)))
        settles(0, 0.12, ticks=1)
        settles(0.15, 0.4)
        assert change(high=0.7, low=0.5) == []
        settles(0.5, 0.7)
        assert change(low=0.9) == ["low (0.9) must be less than high (0.7)"]
        assert change(vehicle="3a") == []
        settles(0.8, 1.1)
        assert change(vehicle="2a", avoid_walls=True) == []
        settles(0, 0.1)


@pytest.mark.drill
def test_it_drives_a_robot_that_is_not_our_simulator(out):
    given = ("braitenberg_4", "--robot=epuck2", "--start=1,6,0", "--namespace=real_vehicle")
    with started("emulate", *given, "--set=delay=0.05"), visiting() as visitor:
        visitor.wait_for(lambda: visitor.node.count_publishers("real_vehicle/odom"))
        run = ("--backend=robot", "--episodes=1", "--set=seconds=6", "--out", out)
        summary = result_of("run", *given, *run)
    assert 0.15 < summary["last_light"][0] < 0.4  # it started at 0.1
    assert summary["collisions"] is None
