"""A policy drawn on its place with text, and a run's result in a few lines."""

import itertools
import math

import numpy as np

from epuck_rl.runs.experiment import Summary
from epuck_rl.world.model import best_route
from epuck_rl.world.rewards import Phase
from epuck_rl.world.task import Task

ON_ROUTE, OFF_ROUTE = "▲▶▼◀", "↑→↓←"
MAX_COLUMNS, MAX_ROWS = 110, 60
LONGEST_NAMED_ROUTE = 8
Canvas = dict[tuple[int, int], str]
"""The character at each row and column."""


def describe_learning(task: Task, summary: Summary, policy: np.ndarray | None) -> str:
    line = (
        f"{summary['episodes']:,} episodes, of which {summary['episodes_ended']:,} reached an end"
        if summary["episodes_ended"] < summary["episodes"]
        else f"{summary['episodes']:,} episodes"
    )
    if "robot_seconds" in summary:
        line += (
            f"; {summary['robot_seconds']:,.0f} s of robot time in {summary['wall_seconds']:.1f} s"
        )
    for name in ("collisions", "state_errors"):
        if summary.get(name) is not None:
            line += f", {summary[name]} {name.replace('_', ' ')}"
    if summary.get("lost_episodes"):
        line += (
            f"\nIn {summary['lost_episodes']} the robot lost its way; it needs walls within range"
        )
    phase = task.rewards.phase(max(summary["episodes"] - 1, 0))
    drawn = [] if policy is None or not task.model_known else [draw_policy(task, phase, policy)]
    return "\n".join([line, *drawn, describe_returns(summary)])


def describe_returns(summary: Summary) -> str:
    earned = f"The greedy policy earns {summary['greedy_return']:.4g}"
    if "optimal_return" in summary:
        earned += f"; the optimal one earns {summary['optimal_return']:.4g}"
    return earned


def draw_policy(task: Task, phase: Phase, policy: np.ndarray) -> str:
    """The place with an arrow for each decision, if it fits a terminal, and the route."""
    assert task.moves
    route = best_route(task, phase, policy)
    stances = np.arange(task.states)
    ways = task.moves.directions(stances)[stances, policy]
    # With a heading in the state, a stop shows the way in which the policy leaves it.
    leaves = np.flatnonzero(~task.moves.on_the_spot[policy] & task.legal.any(1))
    signs = np.full(task.place.stops, "·", object)
    signs[task.moves.stop[leaves]] = np.array(list(OFF_ROUTE))[ways[leaves]]
    signs[task.moves.stop[route]] = np.array(list(ON_ROUTE))[ways[route]]
    for stop in np.flatnonzero(task.rewards.ends | (phase.pay != 0) | phase.blocked):
        pay = "G" if task.rewards.goal[stop] else f"{phase.pay[stop]:g}"
        signs[stop] = "X" if phase.blocked[stop] else pay
    stops = task.moves.stop[route]
    draw = _corridors if task.place.tiles is None else _cells
    picture = _as_text(draw(task, signs, stops))
    return f"{picture}{_route_line(task, phase, route)}"


def _route_line(task: Task, phase: Phase, route: list[int]) -> str:
    assert task.moves
    stops = [stop for stop, _ in itertools.groupby(task.moves.stop[route].tolist())]
    names = [task.place.label(stop) for stop in stops]
    if len(names) > LONGEST_NAMED_ROUTE:
        names[3:-3] = ["..."]
    line = f"Route: {' > '.join(names)}"
    if not task.rewards.ends[stops[-1]]:
        return f"{line}, and from there round in a circle"
    pay = phase.pay[stops[-1]]
    return f"{line} ({len(route) - 1} moves{f', to the {pay:g}-point end' if pay else ''})"


def _cells(task: Task, signs: np.ndarray, route: np.ndarray) -> Canvas:
    """The whole place, or only what is around the route where the whole is too large."""
    tiles = task.place.tiles
    assert tiles is not None
    width = max(map(len, signs)) + 1
    for shown in (tiles, tiles[route]):
        low, high = shown.min(0) - 1, shown.max(0) + 1
        if (high[0] - low[0]) * width < MAX_COLUMNS and high[1] - low[1] < MAX_ROWS:
            break
    else:
        return {}
    rows, columns = range(low[1], high[1] + 1), range(low[0], high[0] + 1)
    cells = dict.fromkeys(itertools.product(rows, columns), "░" * width)
    for stop in np.flatnonzero(((tiles >= low) & (tiles <= high)).all(1)):
        cells[tiles[stop, 1], tiles[stop, 0]] = signs[stop].ljust(width)
    return {
        (row, column * width + offset): letter
        for (row, column), text in cells.items()
        for offset, letter in enumerate(text)
    }


def _corridors(task: Task, signs: np.ndarray, route: np.ndarray) -> Canvas:
    place = task.place
    spots = np.round(place.xy[:, ::-1] / place.cell * (-1.5, 7)).astype(int)
    if (np.ptp(spots, axis=0) > (MAX_ROWS, MAX_COLUMNS)).any():
        return {}
    waypoints = [*([] if task.start is None else [task.start]), *route.tolist()]
    taken = {
        frozenset(link)
        for here, there in itertools.pairwise(waypoints)
        for link in itertools.pairwise(place.route(here, there, set()))
    }
    canvas = {}
    for here, way in np.argwhere(place.neighbours >= 0):
        there = place.neighbours[here, way]
        line = "┃━" if frozenset((here, there)) in taken else "┊┈"
        length = math.ceil(math.dist(spots[here], spots[there])) + 1
        for row, column in np.linspace(spots[here], spots[there], length).round().astype(int):
            canvas[row, column] = line[way % 2]
    labels = ({} if task.start is None else {task.start: "S"}) | dict(enumerate(signs))
    for waypoint, text in labels.items():
        for offset, letter in enumerate(text):
            canvas[spots[waypoint, 0], spots[waypoint, 1] + offset] = letter
    return canvas


def _as_text(canvas: Canvas) -> str:
    if not canvas:
        return ""
    (top, left), (bottom, right) = np.min(list(canvas), 0), np.max(list(canvas), 0)
    rows = (
        "".join(canvas.get((row, column), " ") for column in range(left, right + 1))
        for row in range(top, bottom + 1)
    )
    return "\n" + "".join(f"  {row.rstrip()}\n" for row in rows) + "\n"
