"""`train --from-bag`: learning from recorded transitions, or from a drive by hand."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.learning.learner import Learner
from epuck_rl.records import Transition
from epuck_rl.runs.atlas import Atlas
from epuck_rl.runs.bags.drives import at_each_pose, read_sensors
from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.bags.tracks import ODOMETRY, read_track
from epuck_rl.runs.demonstration import demonstrated, sightings
from epuck_rl.runs.experiment import Progress
from epuck_rl.runs.history import History
from epuck_rl.runs.mdp_training import mdp_at, teacher, value_error
from epuck_rl.runs.story import Story
from epuck_rl.world.scene import naming
from epuck_rl.world.task import Task

if TYPE_CHECKING:
    from epuck_rl.runs.learning import LearningExperiment


def learn_from_bag(
    experiment: "LearningExperiment", learner: Learner, history: History, progress: Progress
) -> None:
    path, phases = experiment.settings.from_bag, experiment.phases
    assert path
    if learner.reads_sensors:
        raise InputError("--from-bag gives states, and this learner reads sensors")
    steps = transitions_in(experiment, path, history.episodes)
    act, learn = teacher(learner, experiment.settings, *experiment.names())
    for done, (step, following) in enumerate(zip(steps, [*steps[1:], None], strict=True), start=1):
        # Some learners plan, or draw random numbers, as they choose. So it chooses as it would
        # have in the run, and is then told what was really done.
        act(step.state)
        learn(step.state, step.action, step.reward, step.next_state, step.terminated)
        history.add_step(step.state, step.action, step.reward, learner.beliefs())
        if step.terminated or not following or following.episode != step.episode:
            learner.end_episode()
            error = value_error(learner, mdp_at(phases, history.episodes)) if phases else math.nan
            history.end_episode(step.terminated, error)
            progress(done, len(steps))


def transitions_in(
    experiment: "LearningExperiment", path: Path, episode: int = 0
) -> list[Transition]:
    """Those that the bag has, or else those of its drive, whose first episode is `episode`."""
    survey = Survey(path)
    for damage in survey.findings.damage:
        print(f"Warning: {damage}.", file=sys.stderr)
    with naming(str(path)):
        if len(survey.steps):
            return _recorded(experiment, survey)
        return _driven(experiment, survey, episode)


def _recorded(experiment: "LearningExperiment", survey: Survey) -> list[Transition]:
    task, steps = experiment.task, survey.steps
    if len(survey.transitions) > 1:
        topic = f"/{experiment.settings.namespace.strip('/')}/mdp/transition".replace("//", "/")
        if topic not in survey.transitions:
            raise InputError(
                f"it has {', '.join(survey.transitions)}; choose with --set namespace="
            )
        steps = survey.transitions[topic]
    story = Story.load(survey.findings.story) if survey.findings.story else None
    if story and story.atlas and not _same_states(story.atlas, Atlas.of_task(task)):
        raise InputError(f"it is a run of {story.name}, whose states or actions differ from these")
    if not _fit(steps, task):
        raise InputError(f"its states or actions are not those of {task.name}")
    if missing := steps["number"][-1] - len(steps):
        print(f"Warning: {missing:,} of the run's transitions are not in the bag.", file=sys.stderr)
    return [Transition(*row) for row in steps.tolist()]


def _same_states(theirs: Atlas, ours: Atlas) -> bool:
    """Cells may differ in size, so that what one robot learned can teach another."""
    same_names = (theirs.features, theirs.actions) == (ours.features, ours.actions)
    return same_names and np.array_equal(theirs.bearings, ours.bearings)


def _fit(steps: np.ndarray, task: Task) -> bool:
    states = np.r_[steps["state"], steps["next_state"]]
    if (
        states.min() < 0
        or states.max() >= task.states
        or steps["action"].max() >= len(task.actions)
    ):
        return False
    goes_on = task.legal[steps["next_state"]].any(1) | steps["terminated"]
    return bool((task.legal[steps["state"], steps["action"]] & goes_on).all())


def _driven(experiment: "LearningExperiment", survey: Survey, episode: int) -> list[Transition]:
    task, settings, robot = experiment.task, experiment.settings, experiment.robot
    topic, start = settings.pose_topic, None
    if not topic:
        topic = _odometry_topic(survey, f"{settings.namespace}/{robot.odom_topic}")
        if task.start is None or task.facing is None:
            raise InputError("say where the drive began with --start X,Y,DEGREES")
        start = experiment.starts()[""]
    track = read_track(survey.path, topic)
    sensors = read_sensors(survey.path, robot, f"/{topic.strip('/')}".rpartition("/")[0])
    lit = {reading.first for readings in sensors.values() for reading in readings[:1]}
    if task.uses_light and max(lit, default=0) < len(robot.rays):
        raise InputError(f"{task.name} needs the light sensors, which it did not record")
    seen = sightings(task, track, at_each_pose(track, sensors), start)
    if not (steps := list(demonstrated(task, seen, episode))):
        raise InputError(f"the drive on {topic} makes no move that is an action of {task.name}")
    return steps


def _odometry_topic(survey: Survey, expected: str) -> str:
    topics = [topic.name for topic in survey.routes if topic.type == ODOMETRY]
    named = [topic for topic in topics if topic.strip("/") == expected.strip("/")]
    if not topics:
        raise InputError("it has neither transitions nor odometry")
    if not named and len(topics) > 1:
        raise InputError(f"it has {', '.join(sorted(topics))}; choose with --set namespace=")
    return (named or topics)[0]
