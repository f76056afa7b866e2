"""`irl fit --task`: a reward for each state of a task's MDP."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from epuck_rl.errors import InputError
from epuck_rl.inverse.causal import Episode, estimated_mdp
from epuck_rl.inverse.demonstrations import (
    ALIASES,
    Demonstration,
    clock_of,
    distances_along,
    evenly_spaced,
    read_csv,
    rows_by_demo,
    times_in,
    without_tremor,
)
from epuck_rl.inverse.model import StateRewards
from epuck_rl.inverse.prior import Progress
from epuck_rl.inverse.scoring import split
from epuck_rl.inverse.states import (
    chain_through,
    episode_of,
    fit_states,
    likeliest_outcomes,
    score_states,
)
from epuck_rl.learning.mdp import Mdp
from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.from_bag import transitions_in
from epuck_rl.runs.irl.output import check_unused, output_folder
from epuck_rl.runs.irl.page import task_page
from epuck_rl.runs.irl.reading import is_bag
from epuck_rl.runs.irl.settings import FitRun
from epuck_rl.runs.learning import LearningExperiment
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import plain_key
from epuck_rl.tables import Table, read_table
from epuck_rl.world.scene import naming


def fit_on_task(paths: Sequence[Path], settings: FitRun, progress: Progress) -> dict[str, Any]:
    check_unused(settings.out)
    reader = EpisodeReader(settings)
    episodes = [episode for path in paths for episode in reader.read(path)]

    def learned(episodes: Sequence[Episode]) -> tuple[Mdp, np.ndarray]:
        mdp = reader.mdp
        mdp = estimated_mdp(mdp, episodes) if settings.transitions == "estimated" else mdp
        return mdp, fit_states(mdp, episodes, settings.iterations, progress)

    training, held_out = split(episodes, [""] * len(episodes), settings.holdout)
    mdp, rewards = learned(episodes)
    summary: dict[str, Any] = {
        "demonstrations": len(episodes),
        "method": settings.method,
        "task": reader.task.name,
        "rewards": rewards.tolist(),
        "held_out": None,
    }
    if held_out:
        figures = score_states(*learned(training), held_out)
        summary["held_out"] = {"demonstrations": len(held_out), **figures}
    progress(settings.iterations, settings.iterations)
    model = StateRewards(rewards, reader.positions, likeliest_outcomes(mdp))
    with output_folder(settings.out, summary, settings) as folder:
        model.save(folder)
        walks = [episode.states for episode in episodes]
        task_page(model, Atlas.of_task(reader.task), walks, summary).write(folder / "report.html")
    return summary


class EpisodeReader:
    """Episodes of a task from bags, from CSV files of states, and from CSV files of points."""

    def __init__(self, settings: FitRun) -> None:
        given = {"task": settings.task, "pose_topic": settings.topic, "start": settings.origin}
        flat = {key: value for key, value in given.items() if value} | settings.overrides
        experiment = load_experiment(RunSettings.from_flat(flat))
        if not isinstance(experiment, LearningExperiment) or not experiment.phases:
            raise InputError(
                f"{settings.task}: its states must be cells or junctions, without light"
            )
        self.experiment, self.task, self.mdp = experiment, experiment.task, experiment.phases[0][1]
        self.known_transitions = settings.transitions == "known"
        self.successors = likeliest_outcomes(self.mdp)
        self.stops = self.task.place.xy[: self.task.place.stops]
        self.states_at = np.arange(self.mdp.states).reshape(len(self.stops), -1)
        self.positions = np.repeat(self.stops, self.states_at.shape[1], axis=0)

    def read(self, path: Path) -> list[Episode]:
        if is_bag(path):
            steps = transitions_in(self.experiment, path)
            runs = [list(run) for _, run in itertools.groupby(steps, lambda step: step.episode)]
            return [
                episode_of(
                    self.mdp, [run[0].state, *(s.next_state for s in run)], [s.action for s in run]
                )
                for run in runs
            ]
        table = read_table(path, ("demo",), ("state", "action", "t", "sample"), ALIASES)
        if "state" in table:
            return self._from_states(table)
        demonstrations = read_csv(path)
        with naming(str(path)):
            return [self._from_points(demo) for demo in demonstrations]

    def _from_points(self, demo: Demonstration) -> Episode:
        if demo.points.shape[1] != 2:
            raise InputError(f"demo {demo.name} is 3D, and a task is 2D")
        place = self.task.place
        for point in demo.points[~place.map.is_free(demo.points)][:1]:
            at = f"{point[0]:g},{point[1]:g}"
            raise InputError(f"demo {demo.name}: {at} is in a wall or off the map; use metres")
        points = demo.points[np.r_[without_tremor(demo.points, place.cell / 3), -1]]
        points = evenly_spaced(points, 2 + int(3 * distances_along(points)[-1] / place.cell))
        gaps, nearest = KDTree(self.stops).query(points)
        passed = [stop for stop, _ in itertools.groupby(nearest[gaps < 0.71 * place.cell])]
        chain = chain_through(self.successors, list(self.states_at[passed])) if passed else []
        if len(chain) < 2:
            raise InputError(f"demo {demo.name} makes no move that is an action of the task")
        return episode_of(self.mdp, chain)

    def _from_states(self, table: Table) -> list[Episode]:
        mdp, numbers, times = self.mdp, table.numbers("state"), times_in(table)
        for row in np.flatnonzero(~np.isin(numbers, np.arange(mdp.states)))[:1]:
            raise table.error(row, f"state is not one of 0 to {mdp.states - 1}")
        episodes, cells = [], table.labels("action") if "action" in table else []
        for name, rows in rows_by_demo(table).items():
            rows = rows[np.argsort(clock_of(table, rows, times), kind="stable")]
            states, actions = numbers[rows].astype(int).tolist(), None
            if cells:
                decided = rows if cells[rows[-1]] else rows[:-1]
                actions = [
                    self._action(table, cells, *pair) for pair in zip(decided, states, strict=False)
                ]
                if len(actions) == len(states):
                    states.append(self.successors[states[-1], actions[-1]])
                self._check_outcomes(table, rows, states, actions)
            if len(states) < 2:
                raise table.error(rows[0], f"demo {name} has too few states; it needs 2 or more")
            with naming(f"{table.path}: demo {name}"):
                episodes.append(episode_of(mdp, states, actions))
        return episodes

    def _action(self, table: Table, cells: list[str], row: int, state: int) -> int:
        cell, names = cells[row], self.task.actions
        legal = {
            word: action
            for action in np.flatnonzero(self.mdp.legal[state]).tolist()
            for word in (names[action], str(action))
        }
        if plain_key(cell) not in legal:
            allowed = ", ".join(word for word in legal if word in names) or "none, as it is an end"
            raise table.error(row, f"action is {cell!r:.40}, but state {state} allows {allowed}")
        return legal[plain_key(cell)]

    def _check_outcomes(
        self, table: Table, rows: np.ndarray, states: list[int], actions: list[int]
    ) -> None:
        first, next_state = self.mdp.dynamics[:2]
        for row, state, action, reached in zip(rows, states, actions, states[1:], strict=False):
            pair = state * self.mdp.actions + action
            if self.known_transitions and reached not in next_state[first[pair] : first[pair + 1]]:
                cause = f"in the task, this action cannot lead to state {reached}"
                raise table.error(row, f"{cause}; if it did, add --transitions estimated")
