import functools
import math
from typing import NamedTuple

import numpy as np
import pytest
from commands import experiment

from epuck_rl import InputError, randomness
from epuck_rl.robot.braitenberg import Vehicle, VehicleSettings
from epuck_rl.simulators.backends import make_simulator
from epuck_rl.world.profiles import built_in_profiles, load_profile

OTHER_EPUCKS = [
    name for name in built_in_profiles() if name.startswith("epuck") and name != "epuck"
]
every_epuck = pytest.mark.parametrize(
    "robot", ["epuck", *(pytest.param(name, marks=pytest.mark.drill) for name in OTHER_EPUCKS)]
)


class Track(NamedTuple):
    """The truth at each tick: cells to the lamp, degrees off it, and the share of top speed."""

    distance: np.ndarray
    off: np.ndarray
    speed: np.ndarray
    content: np.ndarray


@functools.cache
def arena(robot):
    return experiment("braitenberg_4", robot=robot)


def drive(simulator, vehicle, seconds):
    """`seconds` are at the motors' top speed; a robot that keeps below it gets longer."""
    robot, rows = vehicle.robot, []
    seconds *= robot.max_speed / vehicle.top_speed
    ranges, light, pose = simulator.ranges[0], simulator.light[0], simulator.poses[0]
    for _ in range(round(seconds / robot.period)):
        simulator.step()
        simulator.commands[0] = command = vehicle.step(ranges, light)
        rows.append((*pose.tolist(), command[0] / vehicle.top_speed, vehicle.content))
    x, y, heading, speed, content = np.transpose(rows)
    way = complex(*simulator.lamps[0, :2]) - (x + 1j * y)
    off = np.abs(np.angle(way * np.exp(-1j * heading), deg=True))
    assert simulator.collisions[0] == 0
    return Track(np.abs(way) / simulator.scene.place.cell, off, speed, content)


def outings(robot, starts=50, **settings):
    """A simulator and a vehicle at each random start, with wheel errors of its own."""
    world, stream = arena(robot), randomness.stream(0, "starts")
    for seed in range(starts):
        start = world.scene.draw_start(stream)
        simulator = make_simulator("embedded", world.scene, [start], world.simulation, seed)
        yield simulator, Vehicle(world.robot, VehicleSettings(**settings))


def tracks(robot, vehicle, seconds=30):
    return (drive(*outing, seconds) for outing in outings(robot, vehicle=vehicle))


@every_epuck
def test_2a_flees_and_is_fastest_near_the_lamp(robot):
    for track in tracks(robot, "2a"):
        assert track.distance[-1] > 5.5  # the walls are 6.5 away
        assert track.distance.min() > 0.3
        assert track.off[-1] > 60  # a wall may halt it side-on
        if track.distance.min() < 2:
            assert track.speed[track.distance < 2].mean() > track.speed[track.distance > 5].mean()


@every_epuck
def test_2b_charges_right_under_the_lamp(robot):
    for track in tracks(robot, "2b"):
        assert track.distance.min() < 0.3  # less than the robot's radius
        assert track.speed[track.distance < 1.5].max() > 0.8  # in the dark it is 0.25


@every_epuck
def test_3a_stops_in_front_of_the_lamp(robot):
    for track in tracks(robot, "3a", seconds=40):
        assert 0.5 < track.distance[-1] < 2
        assert track.off[-1] < 20
        assert np.ptp(track.distance[-50:]) < 0.03


@every_epuck
def test_3b_slows_by_the_lamp_and_leaves(robot):
    for track in tracks(robot, "3b"):
        assert track.distance[-1] > 5.5
        if (facing := (track.distance < 2) & (track.off < 45)).any():
            assert track.speed[facing].mean() < 0.5 < track.speed.max()


def keeps_to_its_range(simulator, vehicle, spot):
    """First as the lamp hangs, and then with it moved to a spot, in cells from where it was."""
    for shift in (0, spot):
        simulator.lamps[0, :2] += np.multiply(shift, simulator.scene.place.cell)
        track = drive(simulator, vehicle, 30)
        assert track.content.any()
        assert track.content[track.content.argmax() :].mean() >= 0.9
        # A sensor at the rim reads 0.4 from 2.7 cells and 0.15 from 4.2.
        assert 2.7 < track.distance[-1] < 4.2


@every_epuck
def test_4_keeps_to_its_range_and_follows_a_moved_lamp(robot):
    spots = np.random.default_rng(0).uniform(-2.5, 2.5, (50, 2))
    for outing, spot in zip(outings(robot), spots, strict=True):
        keeps_to_its_range(*outing, spot)


@pytest.mark.drill
def test_4_does_so_in_gazebo():
    world, stream = arena("epuck"), randomness.stream(0, "starts")
    simulator = make_simulator(
        "gazebo", world.scene, [*world.starts().values()], world.simulation, 0
    )
    try:
        for spot in np.random.default_rng(0).uniform(-2.5, 2.5, (50, 2)):
            simulator.lamps[:] = world.scene.lamps
            simulator.teleport(0, world.scene.draw_start(stream))
            keeps_to_its_range(simulator, Vehicle(world.robot, VehicleSettings()), spot)
    finally:
        simulator.close()


def test_4_goes_where_a_new_range_is():
    for simulator, vehicle in outings("epuck", starts=5):
        for low, high in ((0.5, 0.7), (0.06, 0.12)):
            vehicle.settings = VehicleSettings(low=low, high=high)
            assert drive(simulator, vehicle, 30).content[-100:].mean() > 0.9


@every_epuck
def test_avoiding_walls_keeps_a_vehicle_going_where_it_would_halt(robot):
    for avoid_walls in (False, True):
        for outing in outings(robot, starts=5, vehicle="3b", avoid_walls=avoid_walls):
            assert (drive(*outing, 60).speed[-300:].mean() > 0.2) == avoid_walls


def test_4_finds_its_way_round_blocks_without_touching_them():
    place = experiment("lamp_among_obstacles").source.body["place"]
    world, stream = experiment("braitenberg_4", place=place), randomness.stream(1, "starts")
    for seed in range(10):
        start = world.scene.draw_start(stream)
        simulator = make_simulator("embedded", world.scene, [start], world.simulation, seed)
        vehicle = Vehicle(world.robot, VehicleSettings(avoid_walls=True))
        assert drive(simulator, vehicle, 60).content[-1]


def test_no_reading_gives_a_command_beyond_the_motors():
    robot, random = load_profile("epuck"), np.random.default_rng(0)
    odd = np.array([0, 0.01, 0.05, 0.5, 1, 50, -3, math.nan, math.inf, -math.inf], np.float32)
    for name in ("2a", "2b", "3a", "3b", "4"):
        vehicle = Vehicle(robot, VehicleSettings(vehicle=name, avoid_walls=True))
        for _ in range(200):
            speed, turn = vehicle.step(random.choice(odd, 9), random.choice(odd, 8))
            assert abs(speed) + abs(turn) * robot.axle / 2 <= robot.max_speed + 1e-9


def test_a_robot_without_eyes_is_refused():
    with pytest.raises(InputError, match="light sensors"):
        Vehicle(load_profile("turtlebot3"), VehicleSettings())
