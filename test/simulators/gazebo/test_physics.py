"""Gazebo itself, against geometry and against the embedded simulator."""

import math
import subprocess
import time
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest
import scenes
from PIL import ImageGrab

from epuck_rl.errors import InputError, RunError
from epuck_rl.simulators import external
from epuck_rl.simulators.backends import make_simulator
from epuck_rl.simulators.base import SimulatorSettings
from epuck_rl.simulators.gazebo.world import write_sdf
from epuck_rl.world.walls import clearance

pytestmark = pytest.mark.drill
EXACT = SimulatorSettings(wheel_error=0, axle_error=0, sensor_noise=0)
TOF = 8


@pytest.fixture
def start():
    with ExitStack() as running:

        def start(scene, poses, backend="gazebo", settings=EXACT, **more):
            simulator = make_simulator(backend, scene, poses, settings, 3, **more)
            return running.enter_context(closing(simulator))

        yield start


def server():
    (found,) = [p for p in psutil.Process().children() if "server.py" in " ".join(p.cmdline())]
    return found


@pytest.mark.parametrize("robot", ["epuck", "turtlebot3"])
def test_a_robot_drives_and_senses_as_on_the_embedded_simulator(start, robot):
    scene = scenes.room(["." * 8] * 8, robot=robot)
    cell, top = scene.place.cell, scene.robot.max_speed
    flawed = SimulatorSettings(wheel_error=0.04, axle_error=0.08, sensor_noise=0)
    pose = (3 * cell, 3 * cell, 0.3)
    gazebo, embedded = (start(scene, [pose], name, flawed) for name in ("gazebo", "embedded"))
    for command in [(0.8 * top, 0), (0, 2), (top / 2, -1), (-top / 2, 0), (math.nan, 0)]:
        for simulator in (gazebo, embedded):
            simulator.commands[0] = command
            simulator.step(25)
        assert gazebo.poses[0, :2] == pytest.approx(embedded.poses[0, :2], abs=cell / 40)
        assert gazebo.poses[0, 2] == pytest.approx(embedded.poses[0, 2], abs=0.02)
    assert np.array_equal(gazebo.odometry, embedded.odometry)
    assert np.median(np.abs(gazebo.ranges - embedded.ranges)) < cell / 20
    assert gazebo.stamp == embedded.stamp


@pytest.mark.parametrize("place", [lambda: scenes.room(["..."] * 3), scenes.pillars])
def test_a_wall_stops_the_robot_but_not_its_wheels(start, place):
    scene = place()
    gazebo = start(scene, [(0.17, 0.057, -math.pi / 2)])
    gazebo.commands[0] = 0.1, 0
    gazebo.step(30)
    assert gazebo.poses[0, 1] == pytest.approx(scene.robot.radius, abs=0.002)
    assert gazebo.odometry[0, 0] == pytest.approx(0.192)
    assert gazebo.collisions.tolist() == [1]


def test_robots_pass_closely_see_each_other_and_collide(start):
    poses = [(0.2, 0.2, 0), (0.5, 0.276, math.pi), (0.2, 0.6, 0), (0.5, 0.6, math.pi)]
    gazebo = start(scenes.room(["." * 8] * 8), poses)
    gazebo.step()
    assert gazebo.ranges[2, TOF] == pytest.approx(0.3 - 0.037 - 0.034, abs=1e-3)
    gazebo.commands[:] = 0.1, 0
    gazebo.step(30)
    assert gazebo.poses[:2, 0] == pytest.approx([0.392, 0.308], abs=0.002)
    assert math.dist(*gazebo.poses[2:, :2]) == pytest.approx(0.074, abs=0.005)
    assert (gazebo.collisions > 0).tolist() == [False, False, True, True]


def test_a_teleport_and_a_checkpoint_put_the_robot_there_unknown_to_its_odometry(start):
    scene = scenes.scene("light_seeking")
    gazebo, resumed = start(scene, [(0.2, 0.2, 0)]), start(scene, [(0.2, 0.2, 0)])
    gazebo.commands[0] = 0.1, 1
    gazebo.step(10)
    odometry = gazebo.odometry.copy()
    gazebo.teleport(0, (0.5, 0.6, 2))
    gazebo.step()
    assert gazebo.poses[0] == pytest.approx((0.5, 0.6, 2), abs=2e-3)
    assert np.array_equal(gazebo.odometry, odometry)
    resumed.load_state_dict(gazebo.state_dict())
    resumed.lamps[0, :2] = 0.1, 0.1
    resumed.step()
    assert resumed.poses == pytest.approx(gazebo.poses, abs=1e-4)
    assert resumed.light.max() < 0.2 < gazebo.light.max()


def test_rough_driving_never_gets_through_a_wall(start):
    scene = scenes.pillars()
    gazebo = start(scene, [(0.057, 0.057, 0), (0.287, 0.057, 3)], settings=SimulatorSettings())
    for commands in np.random.default_rng(1).uniform((-0.1, -3), (0.2, 3), (80, 2, 2)):
        gazebo.commands[:] = commands
        gazebo.step(15)
        assert min(clearance(scene.place.walls, x, y, 1.0) for x, y, _ in gazebo.poses) > 0.03
    assert gazebo.collisions.min() > 3


@pytest.mark.parametrize("name", ["nav2/depot", "nav2/warehouse", "aws_warehouse/map"])
def test_a_real_map_stops_a_robot_where_its_picture_has_a_wall(start, data, name):
    scene = scenes.real(data / f"maps/{name}.yaml")
    gazebo = start(scene, [(*scene.place.xy[len(scene.place.xy) // 2], 1.0)])
    gazebo.commands[0] = 0.22, 0
    for _ in range(300):
        if not gazebo.collisions[0]:
            gazebo.step(10)
    gazebo.step(20)
    assert gazebo.collisions[0]
    assert clearance(scene.place.walls, *gazebo.poses[0, :2], 1.0) > 0.105


def edited(scene, folder, old, new):
    path = write_sdf(scene, [(0.7, 0.7, 1)], folder)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path


def thing(shape, static="true"):
    return f"""<model name="thing"><static>{static}</static><pose>0.5 0 0 0 0 0</pose>
        <link name="link"><collision name="it"><pose degrees="true">0 0.2 0.033 0 0 90</pose>
        <geometry>{shape}</geometry></collision></link></model></world>"""


@pytest.mark.parametrize(
    "shape",
    [
        "<box><size>0.3 0.1 0.06</size></box>",
        "<cylinder><radius>0.05</radius><length>0.06</length></cylinder>",
        "<sphere><radius>0.05</radius></sphere>",
    ],
)
def test_what_a_user_adds_to_a_world_is_sensed_and_solid(start, tmp_path, shape):
    scene = scenes.scene("light_seeking")
    gazebo = start(scene, [(0.2, 0.2, 0)], world=edited(scene, tmp_path, "</world>", thing(shape)))
    gazebo.step()
    assert gazebo.ranges[0, TOF] == pytest.approx(0.45 - 0.234, abs=1e-3)
    gazebo.commands[0] = 0.1, 0
    gazebo.step(36)
    assert gazebo.poses[0, 0] < 0.42
    assert gazebo.collisions[0] == 1


def test_a_lamp_shines_from_where_the_file_has_it(start, tmp_path):
    scene = scenes.scene("light_seeking")
    world = edited(scene, tmp_path, "<pose>0.6325 0.6325", "<pose>0.3 0.2")
    gazebo = start(scene, [(0.2, 0.2, 0)], world=world)
    gazebo.step()
    assert gazebo.light[0, [0, 7]].tolist() == [1, 1]


def test_an_exported_mesh_is_found_beside_its_world(start, tmp_path):
    scene, pose = scenes.pillars(), [(0.057, 0.17, 0)]
    gazebo = start(scene, pose, world=write_sdf(scene, pose, tmp_path))
    gazebo.step()
    assert gazebo.ranges[0, TOF] == pytest.approx(0.115 - 0.057 - 0.034, abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</world>", "", "XML"),
        ('"robot_0"', '"mine"', "no model robot_0"),
        (">0.016<", ">0.01<", "max_step_size must go evenly"),
        ("</world>", thing("<box><size>1 1 1</size></box>", "false"), "make it <static>"),
        ("</world>", thing("<capsule/>"), "cannot see its capsule"),
    ],
)
def test_a_world_that_would_mislead_is_refused(start, tmp_path, old, new, message):
    scene = scenes.scene("light_seeking")
    with pytest.raises(InputError, match=rf"world\.sdf: .*{message}"):
        start(scene, [(0.2, 0.2, 0)], world=edited(scene, tmp_path, old, new))
    with pytest.raises(ValueError, match="not enough values"):
        server()


@pytest.mark.parametrize(("fault", "message"), [("kill", "stopped"), ("suspend", "gave no answer")])
def test_a_dead_or_frozen_gazebo_ends_the_run(start, fault, message):
    gazebo = start(scenes.scene(), [(0, 0, 0)])
    gazebo.line.connection.settimeout(external.PATIENCE / 100)
    getattr(process := server(), fault)()
    with pytest.raises(RunError, match=f"Gazebo {message}"):
        gazebo.step(100)
    gazebo.close()
    assert not process.is_running()


def test_the_window_opens_and_closes_with_the_simulator(start, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(InputError, match="no display"):
        start(scenes.scene(), [(0, 0, 0)], gui=True)

    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1100x800x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen, ExitStack() as end:
        end.callback(screen.terminate)
        monkeypatch.setenv("DISPLAY", display := f":{screen.stdout.readline().strip()}")
        gazebo, deadline = start(scenes.scene(), [(0, 0, 0)], gui=True), time.monotonic() + 120
        green = 0
        while green < 1000:  # the robot, and the ends that pay
            assert time.monotonic() < deadline, gazebo.line.log.read_text()
            gazebo.step(5)
            time.sleep(0.5)
            picture = np.asarray(ImageGrab.grab(xdisplay=display), int)
            green = (picture[..., 1] > picture[..., 0] + 60).sum()
        family = server().children(recursive=True)
        gazebo.close()
        _, left = psutil.wait_procs(family, timeout=5)
        assert family
        assert not [process for process in left if process.status() != psutil.STATUS_ZOMBIE]
