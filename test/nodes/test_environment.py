import time

import gymnasium
import numpy as np
import pytest
from commands import result_of, started, visiting
from gymnasium.utils.env_checker import check_env

from epuck_rl import InputError
from epuck_rl.errors import RunError


def make(name="LightSeeking-v0", **settings):
    return gymnasium.make(f"epuck_rl:{name}", **settings)


def play(env, actions):
    steps = [env.reset(seed=0)]
    for action in actions:
        steps.append(env.step(action))
        if steps[-1][2] or steps[-1][3]:
            steps.append(env.reset())
    return steps


def test_a_live_robot_steps_as_the_one_without_ros():
    actions = [0, 1, 0, 0, 2, 0]
    with make(ros=True, namespace="same", max_steps=4) as live:
        np.testing.assert_equal(play(live, actions), play(make(max_steps=4), actions))
        with pytest.raises(InputError, match="namespace /same"):
            make(ros=True, namespace="same")
    with pytest.raises(RunError, match="closed"):
        live.step(0)


@pytest.mark.drill
@pytest.mark.parametrize(
    "settings",
    [{"ros": True}, {"backend": "gazebo"}, {"backend": "gazebo", "ros": True}],
    ids=str,
)
def test_gymnasium_accepts_it_on_other_backends(settings):
    with make(render_mode="rgb_array", **settings) as env:
        # These two checks make a second environment, for which a live one leaves no room.
        alone = "ros" in settings
        check_env(env.unwrapped, skip_render_check=alone, skip_close_check=alone)
        assert env.unwrapped.render().shape[2] == 3


@pytest.mark.drill
def test_a_paced_robot_drives_home_and_is_recorded(out):
    with make("DoubleT-v0", paced=True, speed=4, out=out) as env:
        steps = play(env, [1, 0, 0, 1])
    assert [step[1] for step in steps if len(step) == 5] == [0, 5, 0, 3]
    assert result_of("report", out / "bag", "--out", out.parent / "page")["returns"] == [5, 3]


@pytest.mark.drill
def test_a_real_robot_waits_while_the_program_is_busy():
    emulating = started("emulate", "double_t", "--robot=epuck2", "--namespace=real_env")
    with emulating, visiting() as visitor:
        visitor.wait_for(lambda: visitor.node.count_publishers("real_env/odom"))
        with make("DoubleT-v0", backend="robot", robot="epuck2", namespace="real_env") as env:
            env.reset()
            env.step(1)
            busy_until = time.monotonic() + 4
            while time.monotonic() < busy_until:
                sum(range(10_000))
            assert env.step(0)[1:3] == (5, True)
