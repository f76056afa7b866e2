"""The world and the URDF, read back by parsers that are not ours."""

import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import scenes
from scipy.spatial.transform import Rotation
from simpleparse.parser import Parser
from vrml.vrml97.parser import grammar

from epuck_rl.errors import InputError
from epuck_rl.simulators.webots.world import check_robots, write_urdf, write_wbt
from epuck_rl.world.light import brightness
from epuck_rl.world.profiles import load_profile
from epuck_rl.world.walls import clearance

# The fields that we use of each node of R2025a, with the number of values in each.
ROBOT = {"name": 1, "translation": 3, "rotation": 4, "controller": 1, "supervisor": 1}
FIELDS = {
    "WorldInfo": {"title": 1, "basicTimeStep": 1},
    "Viewpoint": {"orientation": 4, "position": 3},
    "Background": {"skyColor": 3},
    "DirectionalLight": {"ambientIntensity": 1, "direction": 3},
    "PointLight": {"attenuation": 3},
    "Solid": {"name": 1, "translation": 3, "rotation": 4, "children": None, "boundingObject": 1},
    "Pose": {"translation": 3, "children": None},
    "Shape": {"appearance": 1, "geometry": 1, "castShadows": 1},
    "PBRAppearance": {"baseColor": 3, "roughness": 1, "metalness": 1, "emissiveColor": 3},
    "Plane": {"size": 2},
    "Box": {"size": 3},
    "Cylinder": {"radius": 1, "height": 1},
    "Sphere": {"radius": 1, "subdivision": 1},
    "Mesh": {"url": 1},
    "E-puck": ROBOT | {"version": 1},
    "TurtleBot3Burger": ROBOT,
}


def read(path):
    """The top nodes, as mappings. VRML97 has another form of EXTERNPROTO, so that goes first."""
    text, defined = re.sub(r"(?m)^EXTERNPROTO.*", "", path.read_text()), {}

    def value(tag, start, end, parts):
        if tag == "Node":
            names = [text[part[1] : part[2]] for part in parts if part[0] != "Attr"]
            node = defined[names[0]] = {"type": names[-1], "DEF": names[0]}
            for (_, first, last, _), field in (part[3] for part in parts if part[0] == "Attr"):
                node[name := text[first:last]] = values = [value(*part) for part in field[3]]
                assert FIELDS[node["type"]][name] in (None, len(values)), name
            return node
        word = text[start:end].strip('"')
        return defined[word] if tag == "USE" else float(word) if tag == "SFNumber" else word

    parsed, (_, scene, *_), end = Parser(grammar, "vrmlFile").parse(text)
    assert parsed
    assert end == len(text)
    return [value(*item[3][0]) for item in scene[3]]


def of_type(nodes, kind):
    return [node for node in nodes if node["type"] == kind]


@pytest.mark.parametrize(
    ("robot", "proto", "step"),
    [
        ("epuck", "gctronic/e-puck/protos/E-puck", 16),
        ("epuck_webots", "gctronic/e-puck/protos/E-puck", 20),
        ("turtlebot3", "robotis/turtlebot/protos/TurtleBot3Burger", 10),
    ],
)
def test_each_robot_is_there_for_an_outside_driver(tmp_path, robot, proto, step):
    poses = [(0.1, 0.2, 0.3), (0.0, -0.25, -1.5)]
    path = write_wbt(scenes.scene(robot=robot), poses, tmp_path)
    assert path.read_text().startswith("#VRML_SIM R2025a utf8\n")
    assert f'/cyberbotics/webots/R2025a/projects/robots/{proto}.proto"' in path.read_text()
    nodes = read(path)
    assert [node["type"] for node in nodes[:2]] == ["WorldInfo", "Viewpoint"]
    assert nodes[0]["basicTimeStep"] == [step]
    robots = of_type(nodes, proto.split("/")[-1])
    assert [node["name"] for node in robots] == [["robot_0"], ["robot_1"]]
    for node, (x, y, heading) in zip(robots, poses, strict=True):
        assert node["translation"] + node["rotation"] == [x, y, 0, 0, 0, 1, heading]
        assert node["controller"] + node["supervisor"] == ["<extern>", "TRUE"]
        assert node.get("version") == (None if robot == "turtlebot3" else ["2"])
    check_robots(path, 2)
    with pytest.raises(InputError, match=r"has 3 robot.*the file has 2"):
        check_robots(path, 3)


def test_walls_stand_where_the_task_has_them_and_look_their_true_distance(tmp_path):
    scene = scenes.scene()
    nodes = read(write_wbt(scene, [(0, 0, 0)], tmp_path))
    floor, *walls = of_type(nodes, "Solid")
    assert floor["boundingObject"][0]["type"] == "Plane"
    assert len({wall["name"][0] for wall in walls}) == len(scene.place.segments)
    for wall in walls:
        (shape,), (x, y, z), heading = wall["children"], wall["translation"], wall["rotation"][3]
        assert wall["boundingObject"] == shape["geometry"]
        (_, thickness, height), (paint,) = shape["geometry"][0]["size"], shape["appearance"]
        assert z == height / 2
        assert height >= 0.05
        face = x - math.sin(heading) * thickness / 2, y + math.cos(heading) * thickness / 2
        assert clearance(scene.place.walls, *face, 1.0) < 1e-8
        assert 0.2 + 0.8 * paint["baseColor"][0] * (1 - paint["roughness"][0] / 2) == 1
    # A Webots camera looks along its x, with its z upwards in the picture.
    *axis, angle = nodes[1]["orientation"]
    view = Rotation.from_rotvec(np.array(axis) * angle).apply([[1, 0, 0], [0, 0, 1]])
    assert view == pytest.approx(np.array([[0, 0, -1], [0, 1, 0]]), abs=1e-4)


def test_webots_formula_for_light_gives_the_brightness_of_the_embedded_simulator(tmp_path):
    scene = scenes.scene("light_seeking")
    nodes = read(write_wbt(scene, [(0, 0, 0)], tmp_path))
    (sky,), (lamp,) = of_type(nodes, "DirectionalLight"), of_type(nodes, "Pose")
    assert (sky["direction"], lamp["DEF"]) == ([0, 0, -1], "lamp_0")
    towards = np.array(lamp["translation"]) - (0.3, 0.5, 0.033)
    far = np.linalg.norm(towards)
    fading = np.polyval(lamp["children"][0]["attenuation"][::-1], far)
    irradiance = sky["ambientIntensity"][0] + towards[0] / far / fading
    assert irradiance - 1 == pytest.approx(brightness(scene.lamps, 0.3, 0.5, 1.0, 0.0))


def test_many_walls_are_one_mesh(tmp_path):
    _, walls = of_type(read(write_wbt(scenes.pillars(), [(0, 0, 0)], tmp_path)), "Solid")
    assert (tmp_path / walls["boundingObject"][0]["url"][0]).is_file()


def test_the_urdf_names_the_plugin_and_leaves_no_option_empty(tmp_path):
    (folder := tmp_path / "R&D <1>").mkdir()
    webots = ElementTree.parse(write_urdf(load_profile("epuck"), 2, folder / "s")).find("webots")
    sensors = [*(f"ps{n}" for n in range(8)), "tof", *(f"ls{n}" for n in range(8))]
    assert {option.tag: option.text for option in webots.find("plugin")} == {
        "number": "2",
        "socket": str(folder / "s"),
        "period": "64",
        "sensors": ",".join(sensors),
    }
    devices = {d.get("reference"): d.findtext("ros/enabled") for d in webots.iter("device")}
    assert devices == dict.fromkeys(sensors, "false")
