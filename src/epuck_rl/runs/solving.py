"""The optimal values and policy of a task whose model is known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from epuck_rl.errors import InputError
from epuck_rl.learning.returns import expected_return
from epuck_rl.learning.solvers import Solution, solve
from epuck_rl.runs.experiment import Summary, load_experiment
from epuck_rl.runs.learning import LearningExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.terminal import draw_policy
from epuck_rl.world.model import best_route
from epuck_rl.world.profiles import load_profile
from epuck_rl.world.scene import build_place
from epuck_rl.world.source import TaskSource, find_task
from epuck_rl.world.task_file import PlaceFile

MAX_LISTED = 30


def solve_task(settings: RunSettings, **options: Any) -> tuple[Summary, Callable[[], str]]:
    """The result, and how to say it. Where rewards change, it is for the first of them."""
    source = find_task(settings.task)
    if source.is_bare_map and not (settings.start and settings.goal):
        settings = _across(source, settings)
    experiment = load_experiment(settings, source)
    phases = getattr(experiment, "phases", None)
    if not phases:
        raise InputError(f"{source.name}: its model is not known; use `epuck-rl train`")
    mdp = phases[0][1]
    solution = solve(mdp, **options)
    result = {
        "states": mdp.states,
        "discount": mdp.discount,
        "values": solution.values.tolist(),
        "policy": solution.policy.tolist(),
    }
    if not isinstance(experiment, LearningExperiment):
        return result, lambda: _table(solution, str, [str(a) for a in range(mdp.actions)])
    task = experiment.task
    phase = task.rewards.phases[0]
    route = best_route(task, phase, solution.policy)
    result |= {
        "actions": task.actions,
        "optimal_return": expected_return(mdp, solution.policy, task.max_steps),
        "route": [task.label(state) for state in route],
    }
    if mdp.terminal[route[-1]]:
        result["steps"] = len(route) - 1
    return result, lambda: "\n".join(
        [
            _table(solution, task.label, task.actions),
            draw_policy(task, phase, solution.policy),
            f"The optimal policy earns {result['optimal_return']:.4g}",
        ]
    )


def _table(solution: Solution, label: Callable[[int], str], actions: Sequence[str]) -> str:
    states = len(solution.values)
    if states > MAX_LISTED:
        return f"{states:,} states; --json lists their values and actions"
    acts = np.isfinite(solution.q).any(axis=1)
    rows = [("state", "value", "action")] + [
        (label(state), f"{value:.6g}", actions[solution.policy[state]] if acts[state] else "-")
        for state, value in enumerate(solution.values)
    ]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{state:{width}}  {value:>10}  {action}" for state, value, action in rows)


def _across(source: TaskSource, settings: RunSettings) -> RunSettings:
    """For a start or a goal that is not given, take the cell that is farthest from the other."""
    file = PlaceFile.parse(source.body["place"] | {"cell": settings.cell})
    given = settings.start[:2] if settings.start else settings.goal
    whole = build_place(file, source, load_profile(settings.robot), settings.start and given)
    place = whole.region(int(whole.find(given)[0]) if given else None)
    assert place.tiles is not None
    spots = place.tiles if place.map.tiled else place.xy

    def farthest(spot: Any) -> tuple[float, ...]:
        here = place.find(spot)[0]
        order = csgraph.breadth_first_order(place.links, here, return_predecessors=False)
        return tuple(spots[order[-1]].tolist())

    start = settings.start or farthest(given or spots[0])
    return settings.changed(start=start, goal=settings.goal or farthest(start[:2]))
