"""Warehouses on the ROS graph."""

import json
import os
import random
import signal
import sys

import numpy as np
import pytest
from commands import ROOT, experiment, started, visiting, wait_for
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonStamped, PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String
from warehouses import Operator, square

from epuck_rl.fleet.messages import (
    Assignment,
    Closures,
    Job,
    JobOutcome,
    Order,
    Override,
    RobotStatus,
)
from epuck_rl.nodes.messages import LATEST, status_of, write_record

NODE = [sys.executable, str(ROOT / "scripts/allocator")]


def result(run, jobs):
    output, errors = run.communicate(timeout=3000)
    assert run.returncode == 0, errors
    summary = json.loads(output)
    names = ("jobs", "delivered", "lost", "duplicated", "collisions")
    assert [summary[name] for name in names] == [jobs, jobs, 0, 0, 0], errors
    return summary


def parameters(**values):
    return ["--ros-args", *(word for k, v in values.items() for word in ("-p", f"{k}:={v}"))]


def test_the_allocator_alone_serves_the_example_fleet(out):
    given = parameters(task="tabletop", outcomes="topic", jobs=6, out=out, namespace="own")
    client = [sys.executable, ROOT / "examples/own_fleet.py"]
    with (
        started(*given, command=NODE) as allocator,
        started("--ros-args", "-r", "__ns:=/own", command=client),
    ):
        assert allocator.wait(240) == 0, allocator.communicate()
    assert json.loads((out / "summary.json").read_text())["delivered"] == 6


@pytest.mark.drill
def test_an_operator_steers_a_running_warehouse(out):
    xy = experiment("tabletop").warehouse.place.xy.tolist()
    options = ("--jobs", 2, "--set", "jobs_from=topic", "--set", "clearance=0", "--speed", 10)
    with (
        started("run", "tabletop", "--namespace", "hand", "--out", out, "--json", *options) as run,
        visiting() as visitor,
    ):
        operator = Operator(visitor, run, "hand")
        closures, given, statuses = map(operator.hear, (Closures, Assignment, RobotStatus))
        operator.wait_for(lambda: closures and operator.tallies)

        add = operator.publisher(PolygonStamped, "fleet/add_obstacle")
        add.publish(square(*xy[0], 0.02))
        operator.wait_for(lambda: closures[-1].kept_out == (0,))
        mask = OccupancyGrid(data=[-1] * 62 + [100])
        mask.info.width, mask.info.height, mask.info.resolution = 9, 7, 0.115
        masks = operator.publisher(OccupancyGrid, "keepout_filter_mask", LATEST)
        masks.publish(mask)
        operator.wait_for(lambda: closures[-1].kept_out == (0, 8))
        operator.publisher(PolygonStamped, "fleet/remove_obstacle").publish(square(*xy[0], 0.02))
        operator.wait_for(lambda: closures[-1].kept_out == (8,))

        person = PoseStamped()
        person.pose.position.x, person.pose.position.y = xy[4]
        operator.publisher(PoseStamped, "fleet/person").publish(person)
        operator.wait_for(lambda: 4 in closures[-1].solid)
        operator.say(Job(0, "a", "north"))
        operator.wait_for(lambda: ("a", "blocked") in [report[1:3] for report in operator.reports])
        operator.say(Order(0, "epuck_1", "pause"))
        operator.wait_for(lambda: ("epuck_1", "away") in [(s.robot, s.state) for s in statuses])
        operator.publisher(PoseArray, "fleet/people").publish(PoseArray())

        jobs = operator.publisher(DiagnosticArray, "fleet/jobs")
        jobs.publish(write_record(Job(0, "a", "south")))
        jobs.publish(DiagnosticArray(status=[status_of("", {"job": "c", "weight": "much"})]))
        add.publish(square(np.nan, 0.0, 0.1))
        rejected = lambda: [r.why for r in operator.reports if r.state == "rejected"]  # noqa: E731
        operator.wait_for(lambda: len(rejected()) >= 3)
        for reason in ("known already", "station", "not a number"):
            assert reason in " ".join(rejected())

        overrides = operator.publisher(DiagnosticArray, "fleet/overrides")
        jobs.publish(write_record(Job(0, "b", "south", tuple(xy[1]))))
        first = operator.wait_for(lambda: [sent for sent in given if sent.job == "b"])[0]
        other = "epuck_5" if first.robot == "epuck_6" else "epuck_6"
        overrides.publish(write_record(Override(0, "b", other)))
        operator.wait_for(lambda: ("b", other) in [(sent.job, sent.robot) for sent in given])
        result(run, 2)
    assert "epuck_1" not in {sent.robot for sent in given}


@pytest.mark.drill
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("backend", "robots"), [("embedded", 32), ("gazebo", 8)])
def test_a_robot_dies_an_aisle_closes_and_the_allocator_is_killed(out, backend, robots):
    """EPUCK_RL_DRILL_JOBS=200 makes it a soak test."""
    jobs = int(os.environ.get("EPUCK_RL_DRILL_JOBS", 12))
    warehouse = experiment("warehouse", robots=robots).warehouse
    place, needed = warehouse.place, {*warehouse.shelves.tolist(), *warehouse.stations.values()}
    # Jobs are fetched in the aisles, so that a robot that dies on the way round blocks none.
    exits = (place.neighbours >= 0).sum(1)
    aisle = [cell for cell in sorted(needed) if exits[cell] == 2 and place.tiles[cell].min() > 1]
    aisle = [cell for cell in aisle if (place.tiles[cell] < place.tiles.max(0) - 1).all()]
    shelves = json.dumps(place.tiles[aisle].tolist())
    options = ("--backend", backend, "--robots", robots, "--jobs", jobs, "--namespace", backend)
    options += ("--set", "chances=0.7,0.95")  # since a long run of retries tests nothing more
    with (
        started(
            "run",
            "warehouse",
            *options,
            "--set",
            f"shelves={shelves}",
            "--out",
            out,
            "--json",
            stderr=None,
        ) as run,
        visiting() as visitor,
    ):
        operator = Operator(visitor, run, backend)
        switch = operator.publisher(String, "switch_off")
        add = operator.publisher(PolygonStamped, "fleet/add_obstacle")
        remove = operator.publisher(PolygonStamped, "fleet/remove_obstacle")
        statuses, closures = operator.hear(RobotStatus), operator.hear(Closures)
        operator.wait_until_delivered(jobs // 10)
        add.publish(square(*place.xy[aisle[0]].tolist(), 0.03))
        operator.wait_for(lambda: closures and closures[-1].kept_out)

        statuses.clear()
        victim = operator.wait_for(lambda: [s.robot for s in statuses if s.state == "busy"])[-1]
        switch.publish(String(data=victim))
        operator.wait_for(lambda: (victim, "silent") in [r[1:3] for r in operator.reports])

        operator.wait_until_delivered(jobs // 4)
        os.kill(operator.child("allocator"), signal.SIGKILL)
        operator.wait_until_delivered(jobs // 2)
        remove.publish(PolygonStamped())
        if set(closures[-1].solid) & {*aisle, *warehouse.stations.values()}:
            operator.publisher(String, "switch_on").publish(String(data=victim))
        summary = result(run, jobs)
    print({name: value for name, value in summary.items() if not isinstance(value, list)})


@pytest.mark.drill
def test_no_job_is_lost_when_nodes_and_then_the_whole_run_are_killed(out):
    draw, options = random.Random(0), ("--out", out, "--json", "--processes", "many")
    with (
        started(
            "run",
            "tabletop",
            "--robots",
            3,
            "--jobs",
            7,
            "--namespace",
            "kill",
            *options,
            stderr=None,
        ) as run,
        visiting() as visitor,
    ):
        operator = Operator(visitor, run, "kill")
        for count, node in enumerate(["allocator", "traffic", "stations"], 1):
            operator.wait_until_delivered(count)
            visitor.rest(draw.random())
            os.kill(operator.wait_for(lambda node=node: operator.child(node)), signal.SIGKILL)
        operator.wait_until_delivered(4)
        allocator = operator.wait_for(lambda: operator.child("allocator"))
        run.kill()
    wait_for(lambda: not os.path.exists(f"/proc/{allocator}/fd/0"))  # noqa: PTH110
    with started("run", "--resume", "--out", out, "--json") as run:
        result(run, 7)


@pytest.mark.drill
def test_the_tabletop_as_real_robots_whose_outcomes_come_from_a_topic(out):
    simulator = [sys.executable, str(ROOT / "scripts/simulator")]
    options = ("--backend", "robot", "--jobs", 4, "--set", "outcomes=topic", "--namespace", "table")
    with (
        started(*parameters(task="tabletop", namespace="table"), command=simulator),
        started("run", "tabletop", *options, "--out", out, "--json") as run,
        visiting() as visitor,
    ):
        operator = Operator(visitor, run, "table")
        given, outcomes = (
            operator.hear(Assignment),
            operator.publisher(DiagnosticArray, "fleet/outcomes"),
        )

        def serve():
            while given:
                if (sent := given.pop()).stage == "hand_over":
                    success = (sent.job, sent.attempt) != ("job_0", 1)
                    outcomes.publish(write_record(JobOutcome(0, sent.job, sent.attempt, success)))
            return run.poll() is not None

        visitor.wait_for(serve)
        assert result(run, 4)["failed_attempts"] == 1


@pytest.mark.drill
def test_robots_in_their_own_network_namespaces_work_through_a_partition(out):
    command = ["unshare", "--map-root-user", "--net", sys.executable, ROOT / "test/partition.py"]
    with started(out, command=command) as run:
        summary = result(run, 4)
    assert summary["victim"] in summary["silent"]
