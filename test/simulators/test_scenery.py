import numpy as np
import pytest
import scenes
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from epuck_rl.errors import InputError
from epuck_rl.simulators import scenery, stl
from epuck_rl.simulators.gazebo.obstacles import outlines
from epuck_rl.simulators.gazebo.world import write_sdf
from epuck_rl.world.corridors import corridor_place
from epuck_rl.world.maps import tiled_map
from epuck_rl.world.walls import cast, file_walls, outline

THICKNESS = 0.1


def solid(segments):
    boxes = []
    for x, y, heading, length in scenery.wall_boxes(segments, THICKNESS):
        box = shapely.box(x - length / 2, y - THICKNESS / 2, x + length / 2, y + THICKNESS / 2)
        boxes.append(shapely.affinity.rotate(box, heading, use_radians=True))
    return shapely.union_all(boxes, grid_size=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))).filter(np.any))
def test_walls_line_the_free_space_and_never_enter_it(free):
    floor = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for y, x in np.argwhere(free[::-1])])
    walls = solid(outline(tiled_map(free)))
    assert walls.intersection(floor).area < 1e-6
    assert floor.boundary.difference(walls.buffer(1e-6)).length < 1e-6


def test_the_tip_of_a_sharp_wedge_stays_out_of_the_corridors():
    junctions = {"fork": (0, 0), "one": (8, 3), "other": (6, 7)}
    place = corridor_place(junctions, [["one", "fork", "other"]], 1.0)
    floor = shapely.Polygon(place.segments[:, :2])
    assert solid(place.segments).intersection(floor).area < 1e-6


def test_a_room_is_closed_at_its_outer_corners():
    assert solid(outline(tiled_map(np.ones((1, 1), bool)))).area == pytest.approx(1.2**2 - 1)


def test_many_walls_become_a_mesh_in_which_rays_go_just_as_far(tmp_path):
    scene = scenes.pillars()
    assert "<uri>walls.stl</uri>" in write_sdf(scene, [(0, 0, 0)], tmp_path).read_text()
    mesh = {"kind": "mesh", "file": tmp_path / "walls.stl", "size": [1] * 3, "pose": [0] * 6}
    walls = file_walls(outlines([mesh | {"static": True}], 0.03), scene.place.cell)
    angles = np.random.default_rng(0).uniform(0, 7, len(scene.place.xy))
    for (x, y), angle in zip(scene.place.xy, angles, strict=True):
        ray = (x, y, np.cos(angle), np.sin(angle), 5.0)
        assert cast(walls, *ray)[0] == pytest.approx(cast(scene.place.walls, *ray)[0], abs=1e-5)


def test_a_text_or_cut_off_stl_is_not_taken_for_a_binary_one():
    whole = stl.encode(np.eye(3)[None])
    assert np.array_equal(stl.decode(whole), np.eye(3)[None])
    assert stl.decode(whole[:-1]) is None
    assert stl.decode(b"solid cube\n" * 20) is None


def test_too_many_walls_are_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(scenery, "MAX_WALLS", 10)
    with pytest.raises(InputError, match="16 walls are more than the limit of 10"):
        write_sdf(scenes.scene(), [(0, 0, 0)], tmp_path)
