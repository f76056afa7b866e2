"""The section on motion: routes, the estimate against odometry, and the replay."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.bags.blocks import Topic
from epuck_rl.runs.bags.routes import Route
from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.bags.tracks import Track
from epuck_rl.runs.measures import Curve
from epuck_rl.runs.report.learning import DRAWN_POINTS, map_height
from epuck_rl.runs.report.maps import draw_map
from epuck_rl.runs.report.page import Page, Section
from epuck_rl.runs.report.style import BLUE, COLOURS, ORANGE, Margins
from epuck_rl.runs.story import Story

REPLAY_POSES = 40_000
MAX_REPLAYED_ROBOTS = 100
MAX_NAMED_ROUTES = 3
MAX_VECTOR_POSES = 5000


class Poses(NamedTuple):
    name: str
    received: np.ndarray
    """Nanoseconds since the start."""
    xy: np.ndarray
    yaw: np.ndarray
    jumps: np.ndarray
    """How many jumps lie before each pose."""

    @classmethod
    def of(cls, name: str, route: Route, start: int) -> "Poses":
        track, totals = route.outline()
        return cls(name, track.received - start, track.xyz[:, :2], track.yaw, totals[:, 2])

    def at(self, times: np.ndarray) -> "Poses":
        """The last pose received by each time."""
        received = np.maximum.accumulate(self.received)
        rows = np.maximum(np.searchsorted(received, times, "right") - 1, 0)
        return Poses(self.name, times, self.xy[rows], self.yaw[rows], self.jumps[rows])


@dataclass
class Motion:
    """The routes to show."""

    robots: list[Poses]
    atlas: Atlas | None = None
    """Only if the routes are in its frame."""
    odometry: Poses | None = None
    """What a lone robot's odometry would have made of its estimated route."""
    survey: Survey | None = None

    @classmethod
    def of(cls, survey: Survey | None, story: Story) -> "Motion | None":
        if survey and survey.odometry:
            return cls._of_bag(survey, survey.odometry, story)
        if story.poses is None or story.seconds is None or not len(story.seconds):
            return None
        times, robots = (story.seconds * 1e9).astype(np.int64), []
        for poses in story.poses.swapaxes(0, 1)[:MAX_REPLAYED_ROBOTS]:
            route = Route()
            route.add(Track(times, poses * [1, 1, 0], poses[:, 2], times), len(times))
            route.finish()
            robots.append(Poses.of("", route, 0))
        return cls(robots, story.atlas)

    @classmethod
    def _of_bag(cls, survey: Survey, main: Topic, story: Story) -> "Motion":
        """Our estimates if the bag has any, and otherwise all the routes that it has."""

        def poses(topic: Topic) -> Poses:
            return Poses.of(topic.name, survey.routes[topic], survey.start)

        if estimates := survey.estimates:
            robots = [poses(topic) for topic in estimates[:MAX_REPLAYED_ROBOTS]]
            alone = len(estimates) == 1 and main not in estimates
            return cls(
                robots, story.atlas, anchored(poses(main), robots[0]) if alone else None, survey
            )
        if story.start:
            odometry = poses(main)
            start = np.tile(story.start, (len(odometry.yaw), 1))
            fixed = odometry._replace(xy=start[:, :2], yaw=start[:, 2])
            return cls([anchored(odometry, fixed)], story.atlas, survey=survey)
        topics = sorted(survey.routes, key=lambda topic: topic != main)
        return cls([poses(topic) for topic in topics[:MAX_REPLAYED_ROBOTS]], survey=survey)

    def draw(self, axes: Axes, story: Story) -> None:
        draw_map(axes, self.atlas, story.last_episode)
        if self.odometry:
            _draw_route(axes, self.odometry, ORANGE, "odometry alone")
        for number, poses in enumerate(self.robots):
            label = "estimate" if self.odometry else poses.name[:50]
            named = len(self.robots) <= MAX_NAMED_ROUTES
            _draw_route(axes, poses, COLOURS[number % len(COLOURS)], label if named else None)
        if not self.atlas:
            axes.plot(
                *self.robots[0].xy[0], "o", color=BLUE, markerfacecolor="white", label="start"
            )
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0.1)


def anchored(odometry: Poses, estimate: Poses) -> Poses:
    """Odometry in the map frame: it agrees with the estimate at the start and after each jump."""
    odometry = odometry.at(estimate.received)
    jumps = odometry.jumps + estimate.jumps
    anchors = np.searchsorted(jumps, jumps)
    turn = (estimate.yaw - odometry.yaw)[anchors]
    moved = (odometry.xy - odometry.xy[anchors]) @ [1, 1j] * np.exp(1j * turn)
    xy = estimate.xy[anchors] + np.column_stack([moved.real, moved.imag])
    return Poses(odometry.name, estimate.received, xy, odometry.yaw + turn, jumps)


def add_motion(page: Page, motion: Motion, story: Story) -> None:
    survey, atlas = motion.survey, motion.atlas
    note = "Odometry is laid on the estimate at the start, and again after each teleport."
    section = page.section("Routes", note if motion.odometry else "")
    caption = "The estimated route against odometry" if motion.odometry else "Where each robot went"
    with section.figure(
        "route", caption, height=max(map_height(atlas), 3.4), margins=Margins(top=0.35)
    ) as figure:
        motion.draw(figure.add_subplot(), story)
    if motion.odometry:
        caption = "How far odometry alone has strayed from the estimate"
        with section.chart("drift", caption, "time (s)", "drift (m)", margins=Margins()) as axes:
            drift = np.hypot(*(motion.odometry.xy - motion.robots[0].xy).T)
            _draw_means(axes, motion.odometry.received / 1e9, drift, ORANGE)
    elif survey and survey.odometry and not atlas:
        _add_speed(section, survey, survey.odometry)
    section.replay = _replay(motion)
    if survey:
        _add_tables(section, survey)


def _draw_route(axes: Axes, poses: Poses, colour: str, label: str | None) -> None:
    broken = np.insert(poses.xy, np.flatnonzero(np.diff(poses.jumps)) + 1, np.nan, axis=0)
    many = len(broken) > MAX_VECTOR_POSES
    look: Any = {"linewidth": 0.9 if many else 1.4, "alpha": 0.85, "rasterized": many}
    axes.plot(*broken.T, color=colour, label=label, **look)


def _draw_means(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    axes.plot(*(Curve.of(c, DRAWN_POINTS).values for c in (x, y)), color=colour, linewidth=1.1)
    axes.set_ylim(bottom=0)


def _add_speed(section: Section, survey: Survey, topic: Topic) -> None:
    totals = survey.routes[topic].outline()[1]
    metres, seconds, _ = totals[np.diff(totals[:, 1], prepend=-1) > 0].T
    if len(seconds) > 1:
        caption = f"Speed by the positions and the header stamps on {topic.name}"
        with section.chart("speed", caption, "time (s)", "speed (m/s)", margins=Margins()) as axes:
            _draw_means(axes, seconds[1:], np.diff(metres) / np.diff(seconds), BLUE)


def _add_tables(section: Section, survey: Survey) -> None:
    routes = dict(sorted(survey.routes.items()))
    summary = {
        "topic": [topic.name for topic in routes],
        "poses": [route.poses for route in routes.values()],
        "distance (m)": [route.metres for route in routes.values()],
        "header time (s)": [route.seconds for route in routes.values()],
        "jumps, not counted as distance": [route.jumps for route in routes.values()],
    }
    section.table("routes", summary)
    tracks = {topic.name: route.outline()[0] for topic, route in routes.items()}
    poses = {
        "topic": [name for name, track in tracks.items() for _ in range(len(track.yaw))],
        "stamp_ns": np.concatenate([track.stamps for track in tracks.values()]),
        "x": np.concatenate([track.xyz[:, 0] for track in tracks.values()]),
        "y": np.concatenate([track.xyz[:, 1] for track in tracks.values()]),
        "yaw": np.concatenate([track.yaw for track in tracks.values()]),
    }
    thinned = len(poses["topic"]) < sum(route.poses for route in routes.values())
    section.table("poses_thinned" if thinned else "poses", poses, shown=False)


def _replay(motion: Motion) -> dict[str, Any] | None:
    atlas, survey = motion.atlas, motion.survey
    robots = [*motion.robots, *([motion.odometry] if motion.odometry else [])]
    times = _frames(robots[0], REPLAY_POSES // len(robots))
    if len(times) < 2:
        return None
    low = np.min([poses.xy.min(0) for poses in robots], axis=0)
    high = np.max([poses.xy.max(0) for poses in robots], axis=0)
    margin = max(0.06 * (high - low).max(), 0.05)
    blank = {"bounds": [(low - margin).tolist(), (high + margin).tolist()]}
    replay: dict[str, Any] = {
        "atlas": atlas.for_browser() if atlas else blank,
        "seconds": (times / 1e9).round(1).tolist(),
        "period": float(np.median(np.diff(times))) / 1e9,
        "robots": [
            {"poses": _rounded(poses.at(times)), "faint": poses is motion.odometry}
            for poses in robots
        ],
    }
    if survey and len(steps := survey.steps):
        following = np.searchsorted(steps["received"] - survey.start, times)
        replay["episodes"] = steps["episode"][np.minimum(following, len(steps) - 1)].tolist()
    return replay


def _frames(poses: Poses, most: int) -> np.ndarray:
    """The times to replay. If thinning would cut corners, the middle of the run is left out."""
    times = np.unique(poses.received)
    if len(times) <= most:
        return times
    steps = np.hypot(*np.diff(poses.xy, axis=0).T)[np.diff(poses.jumps) == 0]
    smooth = np.ptp(poses.xy, axis=0).max() / 40 / max(steps.mean() if len(steps) else 0, 1e-9)
    times = times[:: int(np.clip(smooth, 1, -(-len(times) // most)))]
    return times if len(times) <= most else np.r_[times[: most // 2], times[-most // 2 :]]


def _rounded(poses: Poses) -> list[tuple[float, float, float, int]]:
    x, y = poses.xy.round(4).T.tolist()
    return list(
        zip(x, y, poses.yaw.round(2).tolist(), poses.jumps.astype(int).tolist(), strict=True)
    )
