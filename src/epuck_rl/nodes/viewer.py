"""The `viewer` node: the map, what was learned and the robots, for RViz and for `--watch`.

It makes a message only while someone listens, and never holds a tick.
"""

import math
import os
import shutil
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Float64MultiArray
from visualization_msgs.msg import MarkerArray

from epuck_rl.errors import InputError
from epuck_rl.files import CONFIG, write_yaml
from epuck_rl.nodes import markers
from epuck_rl.nodes.base import Run, RunNode
from epuck_rl.nodes.messages import LATEST, read_record
from epuck_rl.nodes.taps import Taps
from epuck_rl.nodes.trails import Trail
from epuck_rl.nodes.transforms import Transforms
from epuck_rl.records import Episode
from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.report.gathering import story_of
from epuck_rl.runs.report.live import LivePage
from epuck_rl.runs.robots import RobotExperiment

REFRESH_SECONDS = 0.1
REST = 10
"""After drawing it rests this many times as long, so that a large map does not slow the run."""
TRAIL_POSES = 400
MAX_EPISODES_AT_ONCE = 1000
TOPICS = {
    "map": OccupancyGrid,
    "values": OccupancyGrid,
    "policy": MarkerArray,
    "marks": MarkerArray,
    "route": Path,
    "robots": MarkerArray,
}
WINDOW_PIXELS = (800, 650)


class ViewerNode(RunNode[RobotExperiment]):
    def __init__(self, run: Run[RobotExperiment], address: str) -> None:
        super().__init__(run, address)
        story, names = story_of(self.experiment), list(self.experiment.starts())
        self.atlas = story.atlas = story.atlas or Atlas.of_scene(self.experiment.scene)
        self.rviz = self._open_rviz() if self.settings.rviz else None
        self.taps = Taps(self)
        length = max(TRAIL_POSES // len(names), 10)
        self.trails = {name: Trail(run, self.taps, name, length) for name in names}
        self.transforms = Transforms(self)
        self.outlets = {
            n: self.create_publisher(kind, f"mdp/{n}", LATEST) for n, kind in TOPICS.items()
        }
        self.outlets["map"].publish(markers.grid_of(self.atlas.map))
        self.shown: dict[str, Any] = {}
        self.table, self.tables = np.zeros((2, 0)), 0
        self.returns: list[float] = []
        self.episodes, self.due = 0, 0.0
        self.every(REFRESH_SECONDS, self._refresh_if_rested)
        self.page = LivePage(story) if self.settings.watch else None
        if self.page:
            print(f"Watch at {self.page.address}", file=sys.stderr)
            # Without a screen, webbrowser would start a text browser in the run's terminal.
            if os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
                threading.Thread(
                    target=webbrowser.open, args=[self.page.address], daemon=True
                ).start()

    def close(self) -> None:
        self.refresh()
        self.taps.destroy_node()
        if self.page:
            self.page.close()
        if self.rviz:
            self.rviz.terminate()
            self.rviz.wait()

    def _hear_learner(self, with_table: bool) -> None:
        most = MAX_EPISODES_AT_ONCE if self.page else 1
        for message in self.taps.sample(DiagnosticArray, self.run.name("mdp/episode"), most, most):
            with suppress(InputError):
                episode = read_record(Episode, message)
                self.episodes = episode.number
                self.returns += [episode.total_reward] if self.page else []
        if with_table and len(self.atlas.stops):
            for message in self.taps.sample(Float64MultiArray, self.run.name("mdp/table"), 1, 1):
                if len(message.data) == 2 * math.prod(self.atlas.features.values()):
                    self.table, self.tables = np.reshape(message.data, (2, -1)), self.tables + 1

    def _refresh_if_rested(self) -> None:
        if (began := time.monotonic()) > self.due:
            self.refresh()
            self.due = began + REST * (time.monotonic() - began)

    def refresh(self) -> None:
        atlas, trails = self.atlas, self.trails
        wanted = {name for name, outlet in self.outlets.items() if outlet.get_subscription_count()}
        follow, framed = self.page or wanted & {"route", "robots"}, self.transforms.wanted()
        self._hear_learner(with_table=bool(self.page or wanted & {"values", "policy"}))
        for trail in trails.values():
            if follow or framed or not trail.anchored:
                trail.update(with_odometry=framed)
        if framed:
            self.transforms.send(trails)

        def show(name: str, version: Any, make: Callable[[], Any]) -> None:
            if name in wanted and self._is_new(name, version):
                self.outlets[name].publish(make())

        stamp, first = max(t.stamp for t in trails.values()), next(iter(trails.values())).poses
        poses = {name: trail.poses[-1] for name, trail in trails.items()}
        show("robots", stamp, lambda: markers.robot_markers(atlas, poses))
        show("route", stamp, lambda: markers.path_of([p for p in first if p[3] == first[-1][3]]))
        marks = atlas.marks_in(self.episodes)
        show("marks", marks, lambda: markers.mark_markers(atlas, self.episodes))
        if self.tables:
            show("values", self.tables, lambda: markers.values_grid(atlas, self._plan()[0]))
            show("policy", self.tables, lambda: markers.policy_markers(atlas, self._plan()[1]))
        if self.page:
            self._refresh_page(self.page, stamp)

    def _refresh_page(self, page: LivePage, stamp: int) -> None:
        facts = {"Robot time (s)": f"{stamp / 1e9:,.0f}"} if "simulator" in self.run.nodes else {}
        if self.returns:
            facts |= {"Episodes": f"{self.episodes:,}", "Last return": f"{self.returns[-1]:.4g}"}
            if self._is_new("page's curve", self.episodes):
                page.show_returns(self.episodes - len(self.returns), self.returns)
        if self.tables and self._is_new("page's plan", self.tables):
            page.show_plan(*self._plan())
        robots = [list(trail.poses) for trail in self.trails.values()]
        page.show(robots=robots, episode=self.episodes, facts=facts)

    def _is_new(self, name: str, version: Any) -> bool:
        before, self.shown[name] = self.shown.get(name), version
        return version != before

    def _plan(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stop's value as a share of the range of values, and the policy's heading there."""
        values, headings = self.atlas.plan(self.table[0], self.table[1].astype(int))
        known = values[np.isfinite(values)]
        low, high = (known.min(), known.max()) if len(known) else (0, 0)
        return (values - low) / ((high - low) or 1), headings

    def _open_rviz(self) -> "subprocess.Popen[bytes]":
        """With the ready view, centred on this map."""
        if not (program := shutil.which("rviz2")):
            raise InputError("rviz: rviz2 is not installed; install it, or use --watch")
        assert self.run.folder
        view, bounds = yaml.safe_load((CONFIG / "run.rviz").read_text()), self.atlas.bounds()
        x, y = bounds.mean(0).tolist()
        scale = float((WINDOW_PIXELS / np.ptp(bounds, axis=0)).min())
        view["Visualization Manager"]["Views"]["Current"] |= {"X": x, "Y": y, "Scale": scale}
        write_yaml(path := self.run.folder.path / "view.rviz", view)
        remaps = ["-r", f"__ns:={self.run.name()}"]
        if "simulator" in self.run.nodes:
            remaps += ["-r", f"/clock:={self.run.name('clock')}", "-p", "use_sim_time:=true"]
        return subprocess.Popen([program, "-d", path, "--ros-args", *remaps], stdout=2)
