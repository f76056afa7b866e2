"""The recorder and the viewer, on the real graph."""

import math
import os
import re
import time
from contextlib import contextmanager

import numpy as np
import pytest
import yaml
from commands import result_of, started, wait_for
from nav_msgs.msg import OccupancyGrid, Path
from pages import chromium, visiting
from rosbags.highlevel import AnyReader
from visualization_msgs.msg import MarkerArray

from epuck_rl.errors import InputError
from epuck_rl.files import CONFIG
from epuck_rl.nodes.graph import Graph
from epuck_rl.nodes.transforms import sensor_transforms
from epuck_rl.nodes.viewer import TOPICS
from epuck_rl.runs.folder import RunFolder, open_run
from epuck_rl.runs.report.making import report_on
from epuck_rl.runs.settings import RunSettings
from epuck_rl.world.poses import compose

NAMESPACE = f"observed_{os.getpid()}"
LEARNING = {"learner": "q_learning", "beta": 0.25, "reward_noise": 0.3}


@contextmanager
def hosted(out, **settings):
    with Graph() as graph:
        given = RunSettings.from_flat({"out": out, "namespace": NAMESPACE, **LEARNING, **settings})
        folder = open_run(given, graph.join)[1]
        with graph.hosting(folder, lambda *_: None) as host:
            yield host, next(node for node in host.nodes if node.address == "viewer")


def maze(out, *more):
    settings = [f"--set={key}={value}" for key, value in LEARNING.items()]
    return "run", "double_t", "--namespace", NAMESPACE, "--out", out, *settings, *more


def times_by_topic(bag):
    times = {}
    with AnyReader([bag]) as reader:
        for connection, stamp, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
            times.setdefault(connection.topic.removeprefix(f"/{NAMESPACE}/"), []).append(stamp)
    return times


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its folder, the last of each of the viewer's messages, and the robot's transforms."""
    out, shown = tmp_path_factory.mktemp("observed") / "run", {}

    def look():
        for name, kind in TOPICS.items():
            for message in viewer.taps.sample(kind, f"/{NAMESPACE}/mdp/{name}", 1, 1):
                shown[name] = message
        return len(shown) == len(TOPICS)

    with hosted(out, episodes=4) as (host, viewer):
        host.spin()
        trail = viewer.trails[""]
        wait_for(trail.transforms, lambda: trail.update(with_odometry=True))
        frames = trail.transforms(), trail.poses[-1], sensor_transforms(viewer)
        wait_for(look, viewer.refresh)
    return RunFolder(out), shown, frames


def test_rosbags_reads_every_tick_at_its_simulated_time(run):
    times = times_by_topic(run[0].bag)
    ticks = list(range(64_000_000, times["clock"][-1] + 1, 64_000_000))
    assert times["clock"] == times["odom"] == times["ps7"] == ticks
    assert (len(times["mdp/transition"]), len(times["mdp/episode"])) == (8, 4)
    assert "ls0" not in times


def test_the_bag_alone_gives_the_runs_returns_and_values(run, tmp_path):
    folder = run[0]
    learner, history = folder.experiment().restored(folder)
    alone = tmp_path / "alone.mcap"
    alone.write_bytes((folder.bag / "bag_0.mcap").read_bytes())
    assert report_on([alone])[1]["returns"] == history.returns.tolist()

    given = {"from_bag": alone, "out": tmp_path / "replay", **LEARNING}
    experiment, replay = open_run(RunSettings.from_flat(given))
    experiment.train(replay, lambda *_: None)
    np.testing.assert_array_equal(
        experiment.restored(replay)[0].action_values(), learner.action_values()
    )

    experiment, other = open_run(
        RunSettings(task="assembly_line", from_bag=alone, out=tmp_path / "b")
    )
    with pytest.raises(InputError, match="a run of double_t"):
        experiment.train(other, lambda *_: None)


def test_the_viewers_messages_lie_on_the_map(run):
    folder, shown, _ = run
    place = folder.experiment().task.place

    def pixel(grid: OccupancyGrid, x, y):
        corner, size = grid.info.origin.position, grid.info.resolution
        return grid.data[int((y - corner.y) / size) * grid.info.width + int((x - corner.x) / size)]

    assert [pixel(shown["map"], *place.xy[0]), pixel(shown["map"], 0.15, 0)] == [0, 100]
    assert [pixel(shown["values"], *xy) > 0 for xy in place.xy[:7]] == [True] * 3 + [False] * 4
    arrows = np.array([(p.x, p.y) for p in shown["policy"].markers[0].points]).reshape(-1, 3, 2)
    assert arrows.mean(1) == pytest.approx(place.xy[:3], abs=0.01)
    assert {"start", "+5"} <= {marker.text for marker in shown["marks"].markers}
    points = [shown["robots"].markers[0].pose, *(pose.pose for pose in shown["route"].poses)]
    assert place.map.is_free(np.array([(p.position.x, p.position.y) for p in points])).all()


def test_the_transforms_lead_from_the_map_to_the_estimate(run):
    chain, estimate, sensors = run[2]
    names = [name for link in chain for name in (link.header.frame_id, link.child_frame_id)]
    assert names == ["map", *[f"{NAMESPACE}/odom"] * 2, f"{NAMESPACE}/base_link"]
    links = [link.transform for link in chain]
    poses = [
        (t.translation.x, t.translation.y, 2 * math.atan2(t.rotation.z, t.rotation.w))
        for t in links
    ]
    assert compose(*poses) == pytest.approx(estimate[:3], abs=1e-3)
    assert {(s.header.frame_id, s.child_frame_id) for s in sensors} > {
        (names[-1], f"{NAMESPACE}/ps0")
    }


def test_the_ready_view_shows_each_of_the_viewers_topics():
    kinds = {"Map": OccupancyGrid, "MarkerArray": MarkerArray, "Path": Path}
    displays = yaml.safe_load((CONFIG / "run.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    shown = {d["Topic"]["Value"]: kinds[d["Class"].partition("/")[2]] for d in displays}
    assert shown == {f"mdp/{name}": kind for name, kind in TOPICS.items()}


@pytest.mark.drill
def test_rviz_is_started_in_the_namespace_on_a_view_that_fits_the_map(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        pytest.raises(InputError, match="rviz2 is not installed"),
        hosted(tmp_path / "a", rviz=True),
    ):
        pass
    (tmp_path / "rviz2").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments')
    (tmp_path / "rviz2").chmod(0o755)
    with hosted(tmp_path / "b", rviz=True) as (_, viewer):
        viewer.rviz.wait()
    _, path, *rest = (tmp_path / "arguments").read_text().split()
    assert f"__ns:=/{NAMESPACE}" in rest
    view = yaml.safe_load((tmp_path / path).read_text())["Visualization Manager"]["Views"][
        "Current"
    ]
    assert (view["X"], view["Y"]) == pytest.approx((0.023, 0), abs=0.01)


@pytest.mark.drill
def test_a_recorder_in_its_own_process_misses_nothing(tmp_path):
    summary = result_of(*maze(tmp_path / "run", "--episodes", 5, "--processes", "many"))
    assert report_on([tmp_path / "run/bag"])[1]["returns"] == summary["returns"]
    times = times_by_topic(tmp_path / "run/bag")
    assert times["odom"] == list(
        range(64_000_000, round(summary["robot_seconds"] * 1e9) + 1, 64_000_000)
    )


@pytest.mark.drill
def test_a_killed_runs_bag_lacks_under_a_second_and_goes_on_with_the_resume(tmp_path):
    out = tmp_path / "run"
    with started(*maze(out, "--episodes", 12, "--speed", 10)) as process:
        wait_for((out / "checkpoint.npz").exists)
        time.sleep(3.3)
        killed = time.time()
        process.kill()
    with AnyReader([out / "bag"]) as reader:
        beats = [c for c in reader.connections if c.topic == "/diagnostics"]
        assert len(list(reader.messages(beats))) >= 3
    assert killed - (out / "bag/bag_0.mcap").stat().st_mtime < 1
    saved = RunFolder(out).load_checkpoint()["history"]["log"]["reward"].tolist()
    result = report_on([out])[1]
    assert result["warnings"] == ["The run did not end in order; this is as far as it got."]
    assert result["returns"][: len(saved)] == saved

    summary = result_of("run", "--resume", "--out", out)
    assert report_on([out / "bag"])[1]["returns"] == summary["returns"]
    assert len(times_by_topic(out / "bag")["mdp/transition"]) >= 24


@pytest.mark.drill
def test_watching_a_run_in_the_browser(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    options = maze(tmp_path / "run", "--episodes", 8, "--speed", 15, "--watch")
    with (
        chromium() as browser,
        started(*options) as process,
    ):
        address = next(filter(None, (re.search(r"http://\S+", line) for line in process.stderr)))[0]
        with visiting(browser, address) as page:
            page.wait_for_selector("text=The run has ended", timeout=200_000)
            assert page.evaluate("[state.curve.returns.length, state.plan.length]") == [8, 3]
            assert page.evaluate("state.robots[0].length") > 10
        process.communicate()
        with visiting(browser, (tmp_path / "run/report.html").as_uri()) as page:
            assert "The estimated route against odometry" in page.inner_text("main")
    assert process.returncode == 0
