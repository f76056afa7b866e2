"""The rest of a run's story, and its summary, from the records in its bag."""

import math

import numpy as np

from epuck_rl.fleet.messages import TOPICS, Assignment, JobOutcome
from epuck_rl.records import Episode
from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.experiment import Summary
from epuck_rl.runs.story import Story

KINDS: dict[str, type] = {
    "mdp/episode": Episode,
    TOPICS[Assignment]: Assignment,
    TOPICS[JobOutcome]: JobOutcome,
}
MAX_EPISODES = 10_000_000


def retell(story: Story, survey: Survey) -> Summary:
    return _episodes(story, survey) | _attempts(story, survey)


def _episodes(story: Story, survey: Survey) -> Summary:
    steps = survey.steps[survey.steps["episode"] < MAX_EPISODES]
    topics = [*survey.transitions] or [t for t in survey.records if t.endswith("mdp/episode")]
    prefix = min(topics, default="").rpartition("/")[0]
    told: dict[int, Episode] = {}
    for _, episode in survey.records[f"{prefix}/episode"]:
        # After a resume an episode may come again, and then the later ones are void too.
        while told and next(reversed(told)) >= episode.number - 1:
            told.popitem()
        if 0 < episode.number <= MAX_EPISODES:
            told[episode.number - 1] = episode
    ended = steps["episode"][steps["terminated"] | steps["truncated"]]
    count = max(ended.max(initial=-1), max(told, default=-1)) + 1
    if len(steps):
        _states(story, steps, survey.tables.get(f"{prefix}/table", np.zeros(0)))
    elif not count:
        return {}
    # bincount adds in order, as the run did, so the returns agree to the last bit.
    lengths = np.bincount(steps["episode"], minlength=count)[:count]
    returns = np.bincount(steps["episode"], steps["reward"], count)[:count]
    columns = np.full((5, count), np.nan)
    columns[:2] = np.where(np.isin(np.arange(count), ended), returns, np.nan), lengths
    if told:
        columns[:, list(told)] = np.array([episode[2:] for episode in told.values()], float).T
    names = ("return", "steps", "rms_error", "entropy", "surprise")
    story.episodes = dict(zip(names, columns, strict=True)) | {"steps": columns[1].astype(int)}
    listed = [None if math.isnan(value) else value for value in story.returns.tolist()]
    return {"episodes": len(listed), "returns": listed}


def _states(story: Story, steps: np.ndarray, table: np.ndarray) -> None:
    if story.atlas and story.atlas.features:
        states = math.prod(story.atlas.features.values())
        if len(table) == 2 * states:
            story.states = {"value": table[:states], "policy": table[states:].astype(int)}
        visited = steps["state"][steps["state"] < states]
        story.states["visits"] = np.bincount(visited, minlength=states)


def _attempts(story: Story, survey: Survey) -> Summary:
    """Assignments and outcomes are repeated until they are heard; the first of each counts."""
    first: dict[type, dict[tuple[str, int], tuple]] = {Assignment: {}, JobOutcome: {}}
    for records in survey.records.values():
        for time, record in records:
            if type(record) in first:
                seconds = (time - survey.start) / 1e9
                first[type(record)].setdefault((record.job, record.attempt), (seconds, record))
    done = [
        (*first[Assignment][k], *v) for k, v in first[JobOutcome].items() if k in first[Assignment]
    ]
    if not done:
        return {}
    starts, assignments, ends, outcomes = zip(*done, strict=True)
    success = np.array([outcome.success for outcome in outcomes])
    story.fleet = {"start": np.array(starts), "end": np.array(ends), "success": success}
    story.fleet["regret"] = np.full(len(done), np.nan)
    for part in ("robot", "station"):
        named = [getattr(assignment, part) for assignment in assignments]
        names = story.fleet[f"{part}s"] = sorted(set(named), key=lambda name: (len(name), name))
        numbers = {name: number for number, name in enumerate(names)}
        story.fleet[part] = np.array([numbers[name] for name in named])
    return {"delivered": int(success.sum()), "failed_attempts": int((~success).sum())}
