"""Putting reports together: the one that ends each run, and those that `report` is asked for."""

from pathlib import Path
from typing import Any

from epuck_rl.runs.experiment import Experiment, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.measures import Group, Measures
from epuck_rl.runs.report import comparison
from epuck_rl.runs.report.gathering import Evidence, finished, gather, story_of
from epuck_rl.runs.report.learning import add_curves, add_knowledge, add_learning
from epuck_rl.runs.report.motion import Motion, add_motion
from epuck_rl.runs.report.page import Page
from epuck_rl.runs.report.picture import write_picture
from epuck_rl.runs.report.topics import add_topics, topic_rows
from epuck_rl.runs.report.warehouse import add_warehouse
from epuck_rl.runs.story import STORY_FILE

FACTS = {
    "episodes": "Episodes",
    "final_return": "Return, last tenth",
    "greedy_return": "Greedy return",
    "optimal_return": "Optimal return",
    "delivered": "Jobs delivered",
    "jobs_per_hour": "Jobs an hour",
    "failed_attempts": "Failed attempts",
    "regret": "Regret",
    "robot_seconds": "Robot time (s)",
    "collisions": "Collisions",
    "state_errors": "State errors",
}


def write_report(folder: RunFolder, experiment: Experiment, summary: Summary | None = None) -> None:
    """Add report.html and learning.png to a folder that has its summary and a closed bag."""
    summary = summary or folder.load_summary()
    story = story_of(experiment, folder, summary)
    story.save(folder.path / STORY_FILE)
    evidence = finished(folder, story, summary)
    motion = Motion.of(evidence.survey, story)
    _page(evidence, motion).write(folder.path / "report.html")
    write_picture(folder.path / "learning.png", story, motion)


def report_on(paths: list[Path]) -> tuple[Page, Summary]:
    """The page and the JSON result for run folders and bags."""
    if len(paths) > 1:
        return _compared(paths)
    evidence = gather(paths[0])
    return _page(evidence, Motion.of(evidence.survey, evidence.story)), _result(evidence)


def _page(evidence: Evidence, motion: Motion | None) -> Page:
    story, survey = evidence.story, evidence.survey
    measures, result = Measures.of(evidence.summary), _result(evidence)
    page = Page(story.name, _described(story.settings), warnings=result["warnings"])
    page.facts = {label: measures.numbers.get(name) for name, label in FACTS.items()}
    if survey:
        page.facts["Distance (m)"] = result["distance_m"]
        if "robot_seconds" not in measures.numbers:
            page.facts["Duration (s)"] = result["duration_s"]
            page.facts["Messages"] = result["messages"]
    add_learning(page, story)
    add_curves(page, measures)
    add_knowledge(page, story)
    add_warehouse(page, story.fleet)
    if motion:
        add_motion(page, motion, story)
    if survey:
        add_topics(page, survey)
    if numbers := {k: v for k, v in evidence.summary.items() if isinstance(v, int | float)}:
        table = {"name": list(numbers), "value": list(numbers.values())}
        page.section("Summary").table("summary", table)
    return page


def _result(evidence: Evidence) -> Summary:
    result = {"name": evidence.story.name, **evidence.summary, "warnings": [*evidence.warnings]}
    if survey := evidence.survey:
        topics, odometry = topic_rows(survey), survey.odometry
        result["warnings"] += [f"{damage}." for damage in survey.findings.damage]
        if not survey.timings:
            result["warnings"].append("The bag has no messages.")
        metres = sum(survey.routes[topic].metres for topic in survey.driven)
        result |= {
            "distance_m": round(metres, 3) if odometry else None,
            "duration_s": survey.seconds,
            "odometry_topics": [topic.name for topic in survey.driven],
            "odometry_duration_s": survey.routes[odometry].seconds if odometry else None,
            "messages": sum(row["messages"] for row in topics),
            "topics": topics,
        }
    return result


def _compared(paths: list[Path]) -> tuple[Page, Summary]:
    """Runs that differ only in their seed make one group; any other run is a group of its own."""
    results, stories = [], []
    for path in paths:
        evidence = gather(path)
        results.append({"path": str(path), **_result(evidence)})
        stories.append(evidence.story)
    settings = [story.settings | {"task": story.name} for story in stories]
    differing = {key for one in settings for key in one if key != "seed"}
    differing = {key for key in differing if len({str(one.get(key)) for one in settings}) > 1}
    groups: dict[str, Group] = {}
    page = Page(", ".join(dict.fromkeys(s.name for s in stories))[:200], f"{len(paths)} runs")
    for path, result, own, story in zip(paths, results, settings, stories, strict=True):
        label = _described({k: own[k] for k in own if k in differing}, own["task"]) or "default"
        seed = int(own.get("seed", 0))
        if label in groups and seed in groups[label].runs:
            label = str(path)
        groups.setdefault(label, Group(label, {})).runs[seed] = Measures.of(result, story.changes)
        page.warnings += [f"{path}: {warning}" for warning in result["warnings"]]
    page.facts = {"Runs": len(paths), "Settings": len(groups)}
    same_changes = all(story.changes == stories[0].changes for story in stories)
    comparison.add_comparison(page, list(groups.values()), stories[0].changes * same_changes)
    return page, {"runs": results, "settings": comparison.as_json(list(groups.values()))}


def _described(settings: dict[str, Any], task: str = "") -> str:
    words = [f"{key}={value}" for key, value in settings.items() if key != "task"]
    return " ".join([task, *words] if "task" in settings else words).strip()
