import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from epuck_rl.cli.console import Json, new_app, print_result
from epuck_rl.cli.options import PLACE, with_settings
from epuck_rl.errors import EpuckError
from epuck_rl.runs.settings import RunSettings

if TYPE_CHECKING:
    from epuck_rl.robot.exercise import Exercise

app = new_app()
LIBRARIES = ("epuck_rl", "numpy", "scipy", "numba", "gymnasium", "rosbags")
# A simulator is tried in an arena with a lamp, so that every sensor has something to show.
ARENA = {"task": "light_seeking", "start": "1,2"}


@app.command()
@with_settings("task", *PLACE, "namespace", "backend", "speed", "gui")
def doctor(
    settings: RunSettings,
    drive: Annotated[
        bool, typer.Option("--drive", help="Also drive a real robot, from the task's start.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check what is installed, and whether a live robot matches its profile.

    With a simulator as the backend, it starts that, drives, turns and checks each sensor.
    """
    given = settings.model_fields_set
    report: dict[str, Any] = {"installed": _installed(), "topics": [], "drive": [], "problems": []}
    # Unless it was asked about a robot, it is no problem that there is none.
    asked = drive or bool(given & {"robot", "backend", "namespace"})
    simulated = "backend" in given and settings.backend != "robot"
    try:
        if simulated and "task" not in given:
            profile = {"robot": "epuck_webots"} if settings.backend == "webots" else {}
            settings = RunSettings.from_flat(ARENA | profile | settings.flat())
        elif not simulated and (asked or report["installed"]["ROS 2"]):
            from epuck_rl.nodes.probe import check_topics

            topics = check_topics(settings)
            if asked or any(row["type"] for row in topics):
                report["topics"] = topics
                report["problems"] += [row["fault"] for row in topics if row["fault"]]
        if simulated or (drive and not report["problems"]):
            from epuck_rl.nodes.exercise import exercise_robot

            report["drive"] = _verdicts(exercise_robot(settings))
            report["problems"] += [
                f"{r['part']} {r['fault']}" for r in report["drive"] if r["fault"]
            ]
    except EpuckError as error:
        report["problems"].append(str(error))
    print_result(report, lambda: _describe(report), as_json)
    sys.exit(bool(report["problems"]))


def _installed() -> dict[str, str | None]:
    import os
    import platform
    from importlib import metadata, util

    from epuck_rl.simulators.gazebo.installation import find_gazebo
    from epuck_rl.simulators.webots.installation import find_webots

    found: dict[str, str | None] = {"Python": platform.python_version()}
    for name in LIBRARIES:
        found[name] = next((d.version for d in metadata.distributions(name=name)), None)
    found["ROS 2"] = (
        os.environ.get("ROS_DISTRO", "rclpy alone") if util.find_spec("rclpy") else None
    )
    for name, find in (("Gazebo", find_gazebo), ("Webots", find_webots)):
        try:
            found[name] = str(find())
        except EpuckError:
            found[name] = None
    return found


def _verdicts(exercise: "Exercise") -> list[dict[str, str]]:
    """What the drive measured, and where that is too far from the profile."""
    robot, rows = exercise.robot, []

    def add(part: str, measured: str, is_off: bool, fault: str = "") -> None:
        advice = "is off; check the profile, or run `epuck-rl calibrate`" if is_off else ""
        rows.append({"part": part, "measured": measured, "fault": fault or advice})

    limits = {"distance": 0.04, "turn": 0.06, "veer": 0.02 / robot.axle}
    for name, figure in exercise.wheels().items():
        add(
            f"odometry's {name}",
            f"{figure:g}",
            abs(figure - getattr(robot.wheels, name)) > limits[name],
        )
    add(robot.rangers[-1].topic, "matches the walls", False)
    for topic, gain, offset, fault in (*exercise.proximity(), *exercise.light()):
        is_off = abs(gain - 1) > 0.25 or abs(offset) > 0.05
        add(topic, "" if fault else f"gain {gain:.2f}, offset {offset:+.2f}", is_off, fault)
    return rows


def _describe(report: dict[str, Any]) -> str:
    lines = _table([[name, found or "not found"] for name, found in report["installed"].items()])
    if report["topics"]:
        rows = [["topic", "type", "Hz", "QoS", "expected", ""]]
        for row in report["topics"]:
            rate, wanted = (
                f"{row[key]:.1f}" if row[key] else "" for key in ("rate", "expected_rate")
            )
            expected = " ".join(filter(None, (row["expected_type"], wanted, row["expected_qos"])))
            verdict = "WRONG" if row["fault"] else "ok"
            rows.append([row["topic"], row["type"] or "-", rate, row["qos"], expected, verdict])
        lines += ["", *_table(rows)]
    if report["drive"]:
        rows = [
            [r["part"], r["measured"], "WRONG" if r["fault"] else "ok"] for r in report["drive"]
        ]
        lines += ["", *_table(rows)]
    checked = report["topics"] or report["drive"]
    fine = "No problem found." if checked else "No robot is live; name one with --robot."
    return "\n".join([*lines, "", *(report["problems"] or [fine])])


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
