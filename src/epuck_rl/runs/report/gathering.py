"""Piecing together what is known of a run: from its experiment, its folder, or its bag alone."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.experiment import Experiment, Summary
from epuck_rl.runs.folder import MOMENTARY, RunFolder
from epuck_rl.runs.report import retelling
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.story import STORY_FILE, Story

if TYPE_CHECKING:
    from epuck_rl.runs.learning import LearningExperiment

COLUMNS = {
    "return": "returns",
    "steps": "lengths",
    "rms_error": "rms_errors",
    "entropy": "entropies",
    "surprise": "surprisals",
}
"""Each column of a story's episodes, with its name in a summary."""


@dataclass
class Evidence:
    path: Path
    story: Story
    summary: Summary = field(default_factory=dict)
    survey: Survey | None = None
    warnings: list[str] = field(default_factory=list)


def story_of(
    experiment: Experiment, folder: RunFolder | None = None, summary: Summary | None = None
) -> Story:
    """The story as it stands before the run or, with its folder and summary, after it."""
    story = Story(experiment.source.name, _lasting(experiment.settings))
    if folder:
        story.episodes, story.sizes = _columns(summary or {}), _sizes(folder)
    if experiment.source.kind == "learning":
        _tell_of_learning(experiment, story, folder)  # type: ignore[arg-type]
    experiment.tell(story, folder)
    return story


def task_changes(experiment: Any) -> list[int]:
    """The episodes after which a learning task's rewards or corridors change."""
    phases = experiment.task.rewards.phases if experiment.source.kind == "learning" else []
    return [phase.first_episode for phase in phases[1:]]


def _tell_of_learning(
    experiment: "LearningExperiment", story: Story, folder: RunFolder | None
) -> None:
    from epuck_rl.runs.mdp_training import optimal_return
    from epuck_rl.world.model import best_route

    task, learner = experiment.task, experiment.learner()
    story.atlas, story.changes = Atlas.of_task(task), task_changes(experiment)
    if learner.reads_sensors:
        return
    story.optimum = [optimal_return(mdp, task.max_steps) for _, mdp in experiment.phases]
    if folder and (checkpoint := folder.load_checkpoint()):
        learner.load_state_dict(checkpoint["learner"])
        policy = learner.policy()
        visits = checkpoint["history"]["visits"]
        story.states = {"value": learner.values(), "policy": policy, "visits": visits}
        if task.moves and task.model_known and task.start is not None:
            states = best_route(task, task.rewards.phase(story.last_episode), policy)
            story.route = task.place.xy[[task.start, *task.moves.stop[states]]]


def gather(path: Path) -> Evidence:
    """All that a run's folder or a bag holds. No code of the user's is run."""
    if not (path / "settings.yaml").is_file():
        return _from_bag(path)
    folder = RunFolder(path)
    if (path / STORY_FILE).exists() and (path / "summary.json").exists():
        story = Story.load(path / STORY_FILE)
        if _sizes(folder).items() <= story.sizes.items():
            return finished(folder, story, folder.load_summary())
    if not _sizes(folder):
        raise InputError(f"{path}: the run ended before it had recorded or saved anything")
    evidence = _from_bag(path) if folder.bag.is_dir() else _from_checkpoint(folder)
    evidence.warnings.append("The run did not end in order; this is as far as it got.")
    return evidence


def finished(folder: RunFolder, story: Story, summary: Summary) -> Evidence:
    evidence = Evidence(folder.path, story, summary)
    if folder.bag.is_dir():
        try:
            evidence.survey = Survey(folder.bag)
        except InputError as error:
            evidence.warnings.append(str(error))
    return evidence


def _from_checkpoint(folder: RunFolder) -> Evidence:
    from epuck_rl.runs.history import History

    checkpoint, history = folder.load_checkpoint() or {}, History(0)
    if "history" in checkpoint:
        history.load_state_dict(checkpoint["history"])
    story = Story(folder.source().name, _lasting(folder.settings()))
    story.episodes = _columns(history.summary())
    return Evidence(folder.path, story, history.summary())


def _from_bag(path: Path) -> Evidence:
    survey = Survey(path, retelling.KINDS)
    evidence = Evidence(path, Story(path.resolve().name), survey=survey)
    if survey.findings.story:
        try:
            evidence.story = Story.load(survey.findings.story)
        except InputError:
            evidence.warnings.append("The bag's description of its task cannot be read.")
    if len(survey.transitions) > 1:
        evidence.warnings.append(f"Of several learners, only {min(survey.transitions)} is shown.")
    evidence.summary = retelling.retell(evidence.story, survey)
    return evidence


def _lasting(settings: RunSettings) -> dict[str, Any]:
    """The settings that bear on the result."""
    given = settings.flat() | {"seed": settings.seed}
    return {key: value for key, value in given.items() if key not in (*MOMENTARY, "namespace")}


def _sizes(folder: RunFolder) -> dict[str, int]:
    files = [folder.checkpoint, *folder.bag.glob("*.mcap")]
    return {file.name: file.stat().st_size for file in files if file.exists()}


def _columns(summary: Summary) -> dict[str, Any]:
    if not summary.get("returns"):
        return {}
    return {
        column: np.array(summary[name], int if column == "steps" else float)
        for column, name in COLUMNS.items()
        if name in summary
    }
