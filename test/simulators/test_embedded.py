import math

import numpy as np
import pytest
from commands import experiment

from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.embedded import EmbeddedSimulator

EXACT = {"wheel_error": 0, "axle_error": 0, "sensor_noise": 0}
SIDE = 8 * 0.115  # of the empty room in light_seeking


def simulator(*poses, seed=0, **settings):
    scene = experiment("light_seeking").scene
    return EmbeddedSimulator(scene, poses, SimulatorSettings(**settings), seed)


def test_a_steady_command_drives_a_circle():
    world = simulator((0.4, 0.3, 0), **EXACT)
    world.commands[0] = 0.05, 0.5
    world.step(50)
    angle = 0.5 * 50 * 0.064
    on_circle = (0.1 * math.sin(angle), 0.1 * (1 - math.cos(angle)), angle)
    assert world.odometry[0] == pytest.approx(on_circle, abs=1e-6)
    assert world.poses[0] - (0.4, 0.3, 0) == pytest.approx(on_circle, abs=1e-6)


@pytest.mark.parametrize(("speed", "expected"), [(9.0, 0.1256), (math.nan, 0), (math.inf, 0)])
def test_the_wheels_have_a_limit(speed, expected):
    world = simulator((0.4, 0.3, 0), **EXACT)
    world.commands[0] = speed, 0
    world.step()
    assert world.velocity[0, 0] == pytest.approx(expected)


def test_a_wall_stops_the_robot_but_not_its_odometry():
    world = simulator((0.8, 0.3, 0), **EXACT)
    world.commands[0] = 0.1, 0
    world.step(100)
    assert world.poses[0, 0] == pytest.approx(SIDE - 0.037, abs=0.001)
    assert world.odometry[0, 0] == pytest.approx(0.64)
    assert world.collisions.tolist() == [1]


def test_robots_sense_and_stop_each_other():
    world = simulator((0.2, 0.3, 0), (0.6, 0.3, math.pi), **EXACT)
    world.step()
    assert world.ranges[0, 8] == pytest.approx(0.4 - 0.034 - 0.037, abs=0.001)
    world.commands[:] = 0.1, 0
    world.step(100)
    assert math.dist(*world.poses[:, :2]) == pytest.approx(0.074, abs=0.001)


def test_sensors_have_the_published_geometry_and_noise():
    world = simulator((SIDE - 0.234, 0.061, 0))
    readings = np.array([(world.step(), world.ranges[0].copy())[1] for _ in range(2000)])
    assert readings.mean(0)[[2, 5, 8]] == pytest.approx([0.03, 0.07, 0.2], abs=2e-4)
    assert readings.std(0)[[2, 5, 8]] == pytest.approx([0.00056, 0.0009, 0.002], rel=0.15)


def test_light_falls_with_the_square_of_the_distance():
    def ahead(distance):
        x, y = 5.5 * 0.115, 5.5 * 0.115
        world = simulator((x, y - distance - 0.031, 0), **EXACT)
        world.lamps[0, 2] = 0
        world.step()
        assert world.light[0, 2] == 0
        return world.light[0, 5]

    assert ahead(0.25) / ahead(0.5) == pytest.approx(4, rel=1e-4)


def test_drift_is_drawn_for_each_seed_within_its_bounds():
    errors = np.array([simulator((0.4, 0.3, 0), seed=seed).errors[0] for seed in range(40)])
    assert abs(errors).max(0) == pytest.approx([0.009, 0.027], rel=0.111)
    assert len(np.unique(errors)) == errors.size


def test_a_crowd_is_sensed_as_by_looking_at_every_robot():
    random = np.random.default_rng(0)
    spots = random.permutation(experiment("light_seeking").scene.place.xy)[:40]
    world = simulator(*np.c_[spots, random.uniform(-3, 3, 40)], **EXACT)
    alone = simulator((0, 0, 0), **EXACT)
    world.commands[:] = random.uniform((0.05, -1), (0.12, 1), (40, 2))
    world.step(80)
    rays = world.scene.robot.rays
    for robot, pose in enumerate(world.poses):
        alone.poses[0] = pose
        alone.step()
        turned = np.exp(1j * pose[2])
        others = np.delete(world.poses[:, :2] @ [1, 1j] - pose[:2] @ [1, 1j], robot) / turned
        assert abs(others).min() >= 0.074
        for ray, (x, y, cos, sin) in enumerate(rays[:, :4]):
            seen = (others - complex(x, y)) / complex(cos, sin)
            seen = seen[(abs(seen.imag) < 0.037) & (seen.real > 0)]
            bodies = seen.real - np.sqrt(0.037**2 - seen.imag**2)
            expected = min(alone.ranges[0, ray], *bodies, math.inf)
            assert world.ranges[robot, ray] == pytest.approx(expected, abs=1e-6)
