import subprocess
import sys
import time

import pytest
from bag_samples import ODOMETRY, circle
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from epuck_rl.errors import RunError
from epuck_rl.runs.bags import writer
from epuck_rl.runs.bags.reader import Bag
from epuck_rl.runs.bags.writer import BagWriter

MESSAGES = [(time, data) for _, _, time, data in circle(50)]


def record(folder, messages, story=b""):
    bag = BagWriter(folder, story)
    write = bag.topic("/odom", ODOMETRY)
    bag.topic("/map", "nav_msgs/msg/OccupancyGrid", latched=True)
    for message in messages:
        write(*message)
    bag.close()


def read_by_rosbags(folder):
    with AnyReader([folder]) as reader:
        found = [(time, bytes(data)) for _, time, data in reader.messages()]
        assert reader.message_count == len(found)
    return found


def test_rosbags_decodes_it_by_the_definitions_inside(tmp_path):
    record(tmp_path, MESSAGES)
    assert read_by_rosbags(tmp_path) == MESSAGES
    with AnyReader([tmp_path]) as reader:
        assert reader.deserialize(MESSAGES[0][1], ODOMETRY).pose.pose.position.x == 1
        durability = {c.topic: c.ext.offered_qos_profiles[0].durability for c in reader.connections}
    assert [durability[t].name for t in ("/odom", "/map")] == ["VOLATILE", "TRANSIENT_LOCAL"]


def test_the_mcap_library_seeks_by_its_index_and_accepts_its_checksums(tmp_path):
    record(tmp_path, MESSAGES, story=b"once upon a time")
    with (tmp_path / "bag_0.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        found = reader.iter_messages(["/odom"], reverse=True)
        assert [(message.log_time, message.data) for *_, message in found] == MESSAGES[::-1]
        assert [item.data for item in reader.iter_attachments()] == [b"once upon a time"]


def test_a_resumed_run_adds_a_file_and_leaves_the_first_alone(tmp_path):
    record(tmp_path, MESSAGES[:20])
    first = (tmp_path / "bag_0.mcap").read_bytes()
    record(tmp_path, [])
    record(tmp_path, MESSAGES[20:])
    assert (tmp_path / "bag_0.mcap").read_bytes() == first
    assert read_by_rosbags(tmp_path) == MESSAGES


def test_a_long_run_is_split_into_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "CHUNKS_PER_FILE", 1)
    bag = BagWriter(tmp_path)
    write = bag.topic("/odom", ODOMETRY)
    for message in MESSAGES[:12]:
        write(*message)
        bag.write_queued()
    bag.close()
    assert len(list(tmp_path.glob("*.mcap"))) == 12
    assert read_by_rosbags(tmp_path) == MESSAGES[:12]
    times = [time for batch in Bag(tmp_path).batches(bool) for time in batch.times]
    assert times == [time for time, _ in MESSAGES[:12]]


def test_a_disk_that_refuses_is_reported(tmp_path):
    bag = BagWriter(tmp_path / "bag")
    bag.topic("/odom", ODOMETRY)(*MESSAGES[0])
    (tmp_path / "bag").rename(tmp_path / "gone")
    with pytest.raises(RunError, match="cannot record"):
        bag.close()


RECORD_FOR_EVER = """
import pathlib, sys, time
from epuck_rl.runs.bags.writer import BagWriter
write = BagWriter(pathlib.Path(sys.argv[1])).topic("/beat", "std_msgs/msg/Int32")
print(flush=True)
while True:
    write(time.time_ns(), bytes([0, 1, 0, 0, 7, 0, 0, 0]))
    time.sleep(0.01)
"""


def test_a_kill_loses_less_than_a_second(tmp_path):
    command = [sys.executable, "-c", RECORD_FOR_EVER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        time.sleep(1.5)
        killed = time.time_ns()
        recorder.kill()
    with AnyReader([tmp_path]) as reader:
        times = [time for _, time, _ in reader.messages()]
    assert killed - times[-1] < 1e9
    bag = Bag(tmp_path)
    assert [time for batch in bag.batches(bool) for time in batch.times] == times
    assert not bag.findings.damage
