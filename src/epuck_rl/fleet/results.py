"""A warehouse run's figures, from its journal."""

from collections import Counter
from typing import Any

import numpy as np

from epuck_rl.fleet.backlog import Backlog
from epuck_rl.fleet.chances import Numbering, Pooled
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import Assignment, Handover, Job, JobOutcome, Override
from epuck_rl.fleet.stations import Truth
from epuck_rl.fleet.warehouse import Warehouse

CURVE_POINTS = 500
BLOCKED_NAMED = 100


def attempt_columns(journal: Journal, warehouse: Warehouse, policy: Any) -> dict[str, Any]:
    """For the report: each finished attempt, and what was learned beside what is true."""
    stations, robots = list(warehouse.stations), Numbering()
    robots.update((robot.name, number) for number, robot in enumerate(warehouse.robots))
    numbers, rows = {name: n for n, name in enumerate(stations)}, []
    sent: dict[str, Assignment] = {}
    for record in journal.read(Assignment, JobOutcome):
        if isinstance(record, JobOutcome):
            began = sent.pop(record.job)
            times = began.stamp / 1e9, record.stamp / 1e9
            rows.append((robots[began.robot], numbers[began.station], *times, record.success))
        elif record.stage == "go":
            sent[record.job] = record
    robot, station, start, end, success = np.array(rows).reshape(-1, 5).T
    robot, station, regret = robot.astype(int), station.astype(int), np.full(len(rows), np.nan)
    chances = beliefs = None
    if rows and isinstance(pooled := getattr(policy, "chances", None), Pooled):
        names = list(robots)
        for who, where, _, _, won in rows:
            pooled.learn(stations[where], names[who], won)
        beliefs = pooled.beliefs(names)
    if warehouse.file.outcomes == "draw" and any(journal.read(Handover)):
        truth = Truth(warehouse)
        for since in sorted({0.0, *(change.after for change in warehouse.file.changes)}):
            chances, later = truth.chances(stations, list(robots), since), end >= since
            regret[later] = (chances.max(1)[station] - chances[station, robot])[later]
    attempts = {"robot": robot, "station": station, "start": start, "end": end}
    known = {"success": success > 0, "regret": regret, "beliefs": beliefs, "chances": chances}
    return {"robots": list(robots), "stations": stations} | attempts | known


def summarise(journal: Journal, warehouse: Warehouse) -> dict[str, Any]:
    backlog, outcomes, handovers = Backlog(warehouse.stations), [], []
    seconds = journal.noted("seconds", 0.0)
    for record in journal.read(Job, Assignment, JobOutcome, Override, Handover):
        if isinstance(record, Handover):
            handovers.append(record)
            continue
        backlog.apply(record)
        seconds = max(seconds, record.stamp / 1e9)
        if isinstance(record, JobOutcome):
            outcomes.append(record)
    # What simulated stations did is the truth; of real ones there is only their word.
    deliveries = Counter(done.job for done in handovers or outcomes if done.success)
    jobs, unfinished = backlog.entries, {entry.job.job for entry in backlog.unfinished()}
    blocked = [item for item in journal.noted("blocked", {}).items() if item[0] in unfinished]
    won = np.array([outcome.success for outcome in outcomes], bool)
    shown = np.linspace(0, len(won) - 1, min(len(won), CURVE_POINTS)).round().astype(int)
    summary = {
        "jobs": len(jobs),
        "delivered": len(deliveries),
        "blocked": len(blocked),
        "failed_attempts": int((~won).sum()),
        "lost": sum(job not in deliveries and job not in unfinished for job in jobs),
        "duplicated": sum(count > 1 for count in deliveries.values()),
        "collisions": journal.noted("collisions"),
        "stalls": journal.noted("stalls", 0),
        "robot_seconds": seconds,
        "jobs_per_hour": 3600 * len(deliveries) / max(seconds, 1e-9),
        "blocked_jobs": dict(blocked[:BLOCKED_NAMED]),
        "curve_seconds": [outcomes[index].stamp / 1e9 for index in shown],
        "delivered_curve": won.cumsum()[shown].tolist(),
        "failed_curve": (~won).cumsum()[shown].tolist(),
    }
    if handovers:
        summary["waiting_seconds"] = float(np.mean([done.waited for done in handovers]))
    return summary
