import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from epuck_rl.errors import InputError
from epuck_rl.world.maps import read_map

GREYS = [[0, 89, 90, 128], [205, 206, 254, 255]]
MOVINGAI = "type octile\nheight 2\nwidth 4\nmap\n.@T.\nGSW.\n"


def nav2(folder, pixels=GREYS, image="map.pgm", **fields):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / image)
    usual = {"resolution": 0.5, "origin": [0, 0, 0], "negate": 0}
    fields = {"image": image, **usual, "occupied_thresh": 0.65, "free_thresh": 0.196, **fields}
    (folder / "map.yaml").write_text("".join(f"{k}: {v}\n" for k, v in fields.items()))
    return folder / "map.yaml"


@pytest.mark.parametrize("image", ["map.pgm", "map.png"])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [[100, 100, -1, -1], [-1, 0, 0, 0]]),
        ({"negate": 1}, [[0, -1, -1, -1], [100, 100, 100, 100]]),
        ({"mode": "scale"}, [[100, 100, 99, 67], [0, 0, 0, 0]]),
        ({"mode": "Raw"}, [[0, 89, 90, -1], [-1, -1, -1, -1]]),
    ],
)
def test_modes_follow_nav2(tmp_path, image, fields, expected):
    assert read_map(nav2(tmp_path, image=image, **fields)).occupancy[::-1].tolist() == expected


def test_a_see_through_pixel_is_unknown(tmp_path):
    path = nav2(tmp_path, [[[255, 255, 255, 255], [255, 255, 255, 9]]], "map.png", mode="scale")
    assert read_map(path).occupancy.tolist() == [[0, -1]]


def test_the_origin_turns_the_map(tmp_path):
    grid = read_map(nav2(tmp_path, [[255, 0]], origin=[1, 2, math.pi / 2]))
    assert grid.is_free(np.array([[0.75, 2.25], [0.75, 2.75], [1.25, 2.25]])).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "saved", [str, str.upper, lambda t: t.replace("\n", "\r\n"), lambda t: f"\ufeff{t}\n\n"]
)
def test_movingai_as_people_save_it(tmp_path, saved):
    (tmp_path / "a.map").write_bytes(saved(MOVINGAI).encode())
    assert read_map(tmp_path / "a.map").free[::-1].tolist() == [[1, 0, 0, 1], [1, 1, 0, 1]]


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = nav2(tmp_path)
    (tmp_path / "map.pgm").write_bytes(b"P5 90000 90000 255 ")
    with pytest.raises(InputError, match="limit"):
        read_map(path)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["a.map", "map.yaml", "map.pgm"]), st.integers(0, 120), st.binary(max_size=4)
)
def test_a_damaged_map_opens_or_is_refused(tmp_path_factory, name, at, damage):
    folder = tmp_path_factory.mktemp("map")
    (folder / "a.map").write_text(MOVINGAI)
    path = folder / name if name == "a.map" else nav2(folder)
    data = (folder / name).read_bytes()
    at %= len(data)
    (folder / name).write_bytes(data[:at] + damage + data[at + 1 :])
    try:
        assert read_map(path).occupancy.ndim == 2
    except InputError as error:
        assert len(str(error).splitlines()) == 1
