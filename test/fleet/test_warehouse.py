"""Whole warehouses, without ROS."""

import numpy as np
import pytest
from commands import ROOT, experiment, result_of, train

from epuck_rl.bandits.catalogue import BANDITS
from epuck_rl.errors import InputError
from epuck_rl.fleet.areas import cells_in_mask, cells_in_polygon
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import Order
from epuck_rl.fleet.results import attempt_columns
from epuck_rl.fleet.stations import Truth
from epuck_rl.world.maps import read_map

OWN = [f"{ROOT}/examples/my_allocator.py:Loyal", f"{ROOT}/examples/my_bandit.py:WinStay"]


def faultless(summary, jobs):
    names = ("jobs", "delivered", "lost", "duplicated", "collisions")
    assert [summary[name] for name in names] == [jobs, jobs, 0, 0, 0]


class Shift:
    def __init__(self, task="warehouse", **settings):
        self.run, self.journal = experiment(task, **settings), Journal(None)
        self.simulation = self.run.simulate(self.journal)
        self.couriers, self.allocator = self.simulation.couriers, self.simulation.allocator
        self.traffic, self.warehouse = self.couriers.traffic, self.run.warehouse

    def work(self, steps=None, watch=lambda: None):
        for _ in range(steps or 100_000):
            if self.allocator.finished:
                break
            self.simulation.step()
            watch()
        self.allocator.commit()
        return self.run.summary(self.journal) | {"collisions": self.simulation.wheels.collisions}


@pytest.mark.parametrize("allocator", [*BANDITS, "fcfs", "nearest", "oracle", *OWN])
def test_every_allocator_delivers_every_job_once(allocator):
    faultless(train("warehouse", allocator=allocator, jobs=20), 20)


def test_learning_fails_less_than_nearest_and_waits_less_than_first_come_first_served():
    default, nearest, fcfs = (
        train("warehouse", allocator=name, robots=12, jobs=300)
        for name in ("default", "nearest", "fcfs")
    )
    assert default["failed_attempts"] < 0.75 * nearest["failed_attempts"]
    assert default["waiting_seconds"] < 0.25 * fcfs["waiting_seconds"]


def test_every_allocator_meets_the_same_jobs_and_luck():
    """Where all robots are alike, the choice of robot cannot change an attempt's outcome."""
    runs = [train("warehouse", allocator=a, chances="0.5,0.5") for a in ("fcfs", "thompson")]
    assert runs[0]["failed_attempts"] == runs[1]["failed_attempts"] > 0


def test_the_default_never_reads_the_true_chances(monkeypatch):
    monkeypatch.setattr(Truth, "chances", None)
    monkeypatch.setattr(Truth, "succeeds", lambda *_: True)
    faultless(train("warehouse", jobs=10), 10)


def test_work_moves_away_from_the_best_robot_when_it_degrades():
    settings = {"robots": 6, "stations": 1, "jobs": 400, "seed": 3}
    names = [f"robot_{number}" for number in range(6)]
    truth = Truth(experiment("warehouse", **settings).warehouse)
    best = truth.chances(["station_0"], names, 0).argmax()
    shift = Shift(**settings, changes=[{"after": 2000, "robot": names[best], "chance": 0.1}])
    shift.work()
    attempts = attempt_columns(shift.journal, shift.warehouse, None)
    its, end = attempts["robot"] == best, attempts["end"]
    assert its[(end > 1000) & (end < 2000)].mean() > 0.2
    assert its[end > 2600].mean() < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_no_job_is_lost_or_done_twice_when_messages_are_lost_doubled_and_late(seed):
    shift, draw, held = Shift(seed=seed, jobs=30), np.random.default_rng(seed), []
    deliver = shift.simulation.deliver

    def badly(messages):
        for message in messages:
            delays = draw.exponential(1, draw.choice(3, p=[0.2, 0.5, 0.3])) ** 3
            held.extend((shift.simulation.now + delay - 1, message) for delay in delays)
        due = [message for when, message in held if when <= shift.simulation.now]
        held[:] = [item for item in held if item[0] > shift.simulation.now]
        deliver(due)

    shift.simulation.deliver = badly
    faultless(shift.work(), 30)


def test_jobs_behind_a_closed_aisle_are_blocked_until_it_opens():
    shift = Shift("tabletop", stall=20)
    shift.work(10)
    aisle = cells_in_polygon(shift.warehouse, [(0.28, 0.39), (0.41, 0.39), (0.35, 0.41)])
    assert set(aisle) == set(shift.warehouse.place.names["x"][:2].tolist())
    shift.traffic.close("spill", aisle)
    summary = shift.work(250)
    assert 0 < summary["blocked"] == 20 - summary["delivered"]
    shift.traffic.close("spill", [])
    faultless(shift.work(), 20)


def test_a_robot_that_dies_on_a_station_blocks_it_until_it_is_removed():
    shift = Shift("tabletop", stall=20)
    north = shift.warehouse.stations["north"]
    while not shift.traffic.docked[shift.traffic.cell == north].any():
        shift.work(1)
    dead = int(shift.traffic.owner[north])
    shift.couriers.silence(dead, True)
    summary = shift.work()
    assert summary["lost"] == 0 < summary["blocked"] == 20 - summary["delivered"]
    shift.couriers.receive(Order(0, shift.warehouse.robots[dead].name, "remove"))
    shift.simulation.wheels._covering[north] = 0
    shift.simulation.step()
    faultless(shift.work(), 20)


def test_a_paused_robot_stands_while_the_others_do_its_work():
    shift, cells = Shift("tabletop"), set()
    shift.work(1)
    shift.couriers.receive(Order(0, "epuck_2", "pause"))
    faultless(shift.work(watch=lambda: cells.add(shift.traffic.cell[1])), 20)
    assert cells == {shift.warehouse.robots[1].cell}


def test_bodies_keep_clear_of_a_person_and_of_each_other():
    shift, nearest = Shift(physics=True, jobs=8, clearance=0.05), []
    wheels, xy = shift.simulation.wheels, shift.warehouse.place.xy
    person = max(xy, key=lambda point: np.hypot(*(wheels.poses()[:, :2] - point).T).min())
    wheels.escort.see_people("person", [person])
    shift.work(800, lambda: nearest.append(np.hypot(*(wheels.poses()[:, :2] - person).T).min()))
    assert min(nearest) > 0.05 + shift.warehouse.robot.radius
    wheels.escort.see_people("person", [])
    faultless(shift.work(), 8)


def test_a_stall_is_reported():
    shift = Shift("tabletop", stall=10, jobs=4)
    shift.work(1)
    shift.traffic.close("spill", shift.warehouse.stations.values())
    assert shift.work(30)["blocked"] == shift.couriers.stalls == 4


@pytest.mark.drill
def test_a_run_goes_on_from_its_folder(out):
    first = result_of("train", "tabletop", "--steps", 60, "--out", out)
    assert 0 < first["delivered"] < 20
    faultless(result_of("train", "--resume", "--out", out, "--jobs", 25, "--steps", 5000), 25)


def test_jobs_from_a_file_as_a_spreadsheet_saves_it(tmp_path):
    clean, saved = ROOT / "examples/jobs.csv", tmp_path / "Jobs.csv"
    text = clean.read_text().replace(",", ";").replace(".", ",").replace("north", "North")
    saved.write_text("Monday\n\n" + text.replace("job;time", "ID;Time (s)"), newline="\r\n")
    jobs = list(experiment("tabletop", jobs_from=str(clean)).jobs())
    assert list(experiment("tabletop", jobs_from=str(saved)).jobs()) == jobs
    assert jobs[2] == (10**10, "gears", "north", pytest.approx((0.7475, 0.4025)), 1)
    faultless(train("tabletop", jobs_from=str(clean)), 4)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("job,station\na,north\na,south", "row 3: job 'a' is given twice"),
        ("station\nnorht", "row 2: unknown station 'norht'; did you mean 'north'"),
        ("station,x,y\nnorth,2,2", "row 2: 2,2 is inside a wall"),
        ("station,x\nnorth,2", "both an x and a y"),
        (f"job,station\n{'x' * 101},north", "up to 100 characters"),
        ("station,weight\nnorth,-1", "row 2"),
    ],
)
def test_a_wrong_jobs_file_names_its_row(tmp_path, rows, cause):
    (tmp_path / "jobs.csv").write_text(rows)
    with pytest.raises(InputError, match=cause):
        experiment("tabletop", jobs_from=str(tmp_path / "jobs.csv"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"robots": 7}, "has only 6"),
        ({"allocator": "neerest"}, "did you mean 'nearest'"),
        ({"allocator": "oracle", "outcomes": "topic"}, "needs simulated"),
        ({"stations": {"dock": "2,2"}}, "stations.dock: 2,2 is inside a wall"),
        ({"leese": 3}, "did you mean 'lease'"),
        ({"cell": 0.05}, "does not fit"),
    ],
)
def test_a_wrong_task_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        experiment("tabletop", **settings)


@pytest.mark.parametrize(
    ("name", "robot"),
    [("movingai/room-32-32-4.map", "epuck"), ("maps/nav2/depot.yaml", "turtlebot3")],
)
def test_other_peoples_maps(data, name, robot):
    faultless(train("warehouse", map=str(data / name), robot=robot, robots=30, jobs=40), 40)


def test_a_nav2_keep_out_mask_closes_the_cells_under_it(data):
    run = experiment("warehouse", map=str(data / "maps/nav2/depot.yaml"), robot="turtlebot3")
    mask, xy = read_map(data / "maps/nav2/depot_keepout.yaml"), run.warehouse.place.xy
    closed, under = cells_in_mask(run.warehouse, mask), np.flatnonzero(~mask.is_free(xy))
    assert set(under) <= set(closed)
    assert 0 < len(under) <= len(closed) < len(xy) / 2


@pytest.mark.drill
def test_a_thousand_robots(data):
    big = str(data / "movingai/warehouse-10-20-10-2-1.map")
    summary = train("warehouse", map=big, robots=1000, jobs=20_000, steps=1000, seed=7)
    assert summary["delivered"] >= 2000
    assert summary["collisions"] == summary["lost"] == summary["duplicated"] == 0


def test_robots_that_stand_in_a_crowd_do_not_take_each_other_for_walls():
    shift = Shift(physics=True, robots=32, jobs=200, seed=7)
    wheels = shift.simulation.wheels
    assert shift.work(700)["collisions"] == 0
    believed = np.array([estimator.pose for estimator in wheels.estimators])
    assert abs(believed - wheels.poses())[:, :2].max() < 0.01
