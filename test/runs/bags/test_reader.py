import contextlib
import math
import random
import shutil
import sqlite3

import numpy as np
import pytest
from bag_samples import ODOMETRY, RECORD, WALL_CLOCK, circle, odometry, record, write_bag
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import CompressionType, Writer

from epuck_rl.errors import InputError
from epuck_rl.records import Transition
from epuck_rl.runs.bags.blocks import Batch, Topic
from epuck_rl.runs.bags.routes import Route
from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.bags.timing import Timing
from epuck_rl.runs.bags.tracks import Track, decode_track, read_track

CIRCLE = list(circle())
AROUND = pytest.approx(math.tau, rel=1e-4)


def route(path):
    survey = Survey(path)
    return survey.routes[survey.odometry]


def write_mcap(path, messages, **options):
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start("ros2")
        channel = writer.register_channel("/odom", "cdr", writer.register_schema(ODOMETRY, "", b""))
        for _, _, time, data in messages:
            writer.add_message(channel, time, data, time)
        writer.finish()
    return path


@pytest.mark.parametrize(
    "storage, compression",
    [(s, c) for s in ("mcap", "sqlite3") for c in ("none", "file", "message")]
    + [("mcap", "storage")],
)
def test_every_storage_and_compression_with_and_without_metadata(tmp_path, storage, compression):
    strange = [("/gauge", "lab_msgs/msg/Gauge", WALL_CLOCK, b"\0\1\0\0\7")]
    bag = write_bag(tmp_path / "bag", [*strange, *circle(topic="/r1/wheels")], storage, compression)
    assert route(bag).metres == AROUND
    bare = next(bag.glob("bag.*")).rename(tmp_path / "bare")
    survey = Survey(bare)
    assert survey.routes[survey.odometry].metres == AROUND
    assert survey.routes[survey.odometry].seconds == pytest.approx(20)
    assert survey.seconds == pytest.approx(40)
    assert survey.timings[Topic("/gauge", "lab_msgs/msg/Gauge")].count == 1
    assert not survey.findings.damage


@pytest.mark.parametrize(
    "options", [{"use_chunking": False}, {"compression": CompressionType.LZ4, "chunk_size": 2000}]
)
def test_other_layouts_of_mcap(tmp_path, options):
    assert route(write_mcap(tmp_path / "a.mcap", CIRCLE, **options)).metres == AROUND


def test_a_split_bag_is_read_in_the_order_of_its_numbers(tmp_path):
    for number in range(12):
        write_mcap(tmp_path / f"drive_{number}.mcap", CIRCLE[number * 35 : (number + 1) * 35])
    assert route(tmp_path).metres == AROUND
    listed = "rosbag2_bagfile_information: {relative_file_paths: [drive_0.mcap, drive_12.mcap]}"
    (tmp_path / "metadata.yaml").write_text(listed)
    assert Survey(tmp_path).findings.damage == ["drive_12.mcap is missing"]


@pytest.mark.parametrize(
    "storage, compression",
    [
        ("mcap", "none"),
        ("mcap", "storage"),
        ("mcap", "file"),
        ("sqlite3", "none"),
        ("sqlite3", "file"),
    ],
)
def test_a_bag_cut_short_gives_its_beginning(tmp_path, storage, compression):
    file = next(write_bag(tmp_path / "bag", circle(2000), storage, compression).glob("bag.*"))
    whole = read_track(file)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    part = read_track(file)
    assert 500 < len(part.yaw) < 2000
    assert (part.xyz == whole.xyz[: len(part.xyz)]).all()
    assert "cut short" in Survey(file).findings.damage[0]


def test_a_damaged_chunk_is_left_out_and_the_rest_is_read(tmp_path):
    file = write_mcap(
        tmp_path / "a.mcap", CIRCLE, chunk_size=30_000, compression=CompressionType.NONE
    )
    data = bytearray(file.read_bytes())
    data[100_000] ^= 1
    file.write_bytes(data)
    survey = Survey(file)
    assert 350 < survey.routes[survey.odometry].poses < 400
    assert "damaged chunk" in survey.findings.damage[0]


def test_the_log_of_a_killed_sqlite_recorder_counts(tmp_path):
    file = write_bag(tmp_path / "bag", CIRCLE[:100], "sqlite3") / "bag.db3"
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; BEGIN")
        rows = [row[2:] for row in CIRCLE[100:]]
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
        database.execute("COMMIT")
        shutil.copytree(file.parent, tmp_path / "killed")
    assert route(tmp_path / "killed").metres == AROUND


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"x,y\n1,2\n", "not an MCAP or sqlite3 bag"),
        (b"#ROSBAG V2.0\n", "ROS 1"),
        (b"\x89MCAP0\r\n\x01", "cut short"),
        (b"SQLite format 3\0", "cut short"),
    ],
)
def test_what_is_not_a_bag_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=r"no \.mcap or \.db3"):
        Survey(tmp_path)
    (tmp_path / "a.mcap").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Survey(tmp_path)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_random_damage_never_gets_a_traceback(tmp_path, storage):
    step = record(Transition(1, 1, 0, 0, 0, 1.0, 1, True, False))
    messages = [*CIRCLE[:3], ("/mdp/transition", RECORD, WALL_CLOCK, step)]
    file = next(write_bag(tmp_path / "bag", messages, storage).glob("bag.*"))
    sound, draw = file.read_bytes(), random.Random(0)
    filled = [at for at, byte in enumerate(sound) if byte]
    for _ in range(150):
        data = bytearray(sound)
        for at in draw.sample(filled, 8):
            data[at + draw.choice([-1, 0])] = draw.choice([0, 1, 255, draw.randrange(256)])
        file.write_bytes(data)
        with contextlib.suppress(InputError):
            assert sum(route.poses for route in Survey(file).routes.values()) <= 4


@given(st.lists(st.tuples(st.text(max_size=12), st.text(max_size=12)), min_size=1), st.booleans())
@settings(max_examples=40, derandomize=True, deadline=None)
def test_poses_are_found_behind_frame_names_of_any_length(frames, little_endian):
    numbers = np.arange(1, len(frames) + 1)
    payloads = [
        odometry(n, n / 2, -n, n / 100, names, little_endian) for n, names in enumerate(frames, 1)
    ]
    track = decode_track(Batch.of(Topic("/odom", ODOMETRY), 9 * numbers, payloads))
    assert track.stamps.tolist() == numbers.tolist()
    assert (track.xyz[:, :2] == numbers[:, None] * [0.5, -1]).all()
    assert track.yaw == pytest.approx(numbers / 100)


def test_nan_and_short_messages_are_dropped_and_blank_headers_take_the_time_of_receipt():
    payloads = [odometry(0, 1, 1), odometry(0, math.nan, 1), odometry(0, 2, 2)[:60], b""]
    track = decode_track(Batch.of(Topic("/odom", ODOMETRY), np.arange(5, 9), payloads))
    assert track.stamps.tolist() == [5]


def walk(xs, seconds, batch=1000, max_kept=10**6):
    stamps = (np.array(seconds) * 1e9).astype(int)
    track = Track(stamps, np.outer(xs, [1, 0, 0]), np.zeros(len(xs)), stamps)
    route = Route()
    for start in range(0, len(xs), batch):
        route.add(track.at(slice(start, start + batch)), max_kept)
    route.finish()
    return route


@pytest.mark.parametrize("batch", [1, 2, 3, 100])
def test_a_reset_is_not_distance_but_a_dropout_and_a_fast_car_are(batch):
    tenths = np.arange(8) / 10
    reset = walk([5, 5.01, 5.02, 5.03, 0, 0.01, 0.02, 0.03], tenths, batch)
    assert (reset.metres, reset.jumps) == (pytest.approx(0.06), 1)
    dropout = walk([0, 0.2, 0.4, 20.4, 20.6], [0, 0.1, 0.2, 10.2, 10.3], batch)
    assert dropout.metres == pytest.approx(20.6)
    assert walk(np.arange(8) * 3.0, tenths, batch).metres == 21


def test_a_long_route_is_thinned_evenly_and_keeps_its_length():
    route = walk(np.arange(10_001) % 2 * 0.01, np.arange(10_001), batch=333, max_kept=500)
    assert route.metres == pytest.approx(100)
    assert route.outline()[0].seconds.tolist() == list(range(0, 10_001, 32))


def test_a_long_gap_does_not_hide_a_short_one():
    timing = Timing()
    for start in (0, 110, 100_000):
        timing.add((start + np.arange(100)) * 10**8)
    assert (timing.gaps() / 1e8).tolist() == [[99, 11], [209, 99_791]]


def test_a_transition_that_is_recorded_again_counts_once_as_the_later_one(tmp_path):
    numbered = [(1, 0.0), (2, 0.0), (3, 0.0), (4, 0.0), (2, 7.0), (3, 7.0)]
    steps = [Transition(0, n, 0, 0, 0, reward, 0, False, False) for n, reward in numbered]
    messages = [("/a/mdp/transition", RECORD, at, record(step)) for at, step in enumerate(steps)]
    found = Survey(write_bag(tmp_path / "bag", messages)).transitions["/a/mdp/transition"]
    assert found[["number", "reward"]].tolist() == [(1, 0), (2, 7), (3, 7)]
