"""The allocator alone, as someone's own fleet meets it."""

import pytest
from commands import experiment

from epuck_rl.errors import InputError
from epuck_rl.fleet.floor import Floor
from epuck_rl.fleet.journal import Journal
from epuck_rl.fleet.messages import (
    Assignment,
    Closures,
    Job,
    JobOutcome,
    Override,
    Preparation,
    Report,
    RobotStatus,
)


class Desk:
    def __init__(self, folder=None, **settings):
        run = experiment("tabletop", jobs_from="topic", **settings)
        self.allocator = run.allocator(Journal(folder), Floor(run.warehouse.place))
        self.robots, self.heard = {}, []

    def says(self, robot, **fields):
        before = self.robots.get(robot, RobotStatus(0, robot, 0.5, 0.4, 0.1))
        self.robots[robot] = before._replace(**fields)
        return self.tell(self.robots[robot])

    def tell(self, *messages):
        """The assignments that these messages bring about."""
        for message in messages:
            self.allocator.receive(message)
        self.allocator.step(self.allocator.now)
        self.allocator.commit()
        news, self.allocator.outbox = self.allocator.outbox, []
        fresh = [item for item in news if item not in self.heard]
        self.heard += fresh
        return [(a.job, a.attempt, a.robot, a.stage) for a in fresh if isinstance(a, Assignment)]

    def wait(self, seconds):
        news = []
        for _ in range(seconds):
            self.allocator.now += 1
            news += self.tell(*self.robots.values())
        return news

    def last(self, kind):
        return [item for item in self.heard if isinstance(item, kind)][-1]


def job(name, station="north", **fields):
    return Job(0, name, station, **fields)


def test_jobs_are_matched_across_stations_at_once_and_say_why():
    desk = Desk()
    desk.says("between", y=0.45)
    desk.says("high", y=0.7)
    given = desk.tell(job("n"), job("s", "South"), job("third"))
    assert {robot for _, _, robot, _ in given} == {"between", "high"}
    assert len(given) == 2
    assert "s of travel" in desk.last(Assignment).why


def test_speed_and_capacity_count():
    desk = Desk()
    desk.says("slow", speed=0.01, capacity=5)
    desk.says("fast", speed=0.5, y=0.1)
    assert desk.tell(job("light")) == [("light", 1, "fast", "go")]
    desk.says("spare", speed=0.5)
    assert desk.tell(job("heavy", weight=3)) == [("heavy", 1, "slow", "go")]


def test_a_robot_that_is_cut_off_loses_its_job_and_cannot_deliver_it_later():
    desk = Desk()
    desk.says("first")
    desk.tell(job("a"))
    desk.says("second")
    del desk.robots["first"]
    assert desk.wait(10) == [("a", 1, "first", "over"), ("a", 2, "second", "go")]
    assert desk.says("first", state="asking", job="a", attempt=1) == []
    with pytest.raises(InputError, match="attempt 1 at job 'a' is over"):
        desk.tell(JobOutcome(0, "a", 1, True))
    assert desk.says("second", state="asking", job="a", attempt=2)[0][3] == "hand_over"
    desk.tell(JobOutcome(0, "a", 2, True))
    assert desk.allocator.backlog.delivered == 1


def test_a_handover_without_an_outcome_is_reported_and_never_given_out_again():
    desk = Desk(stall=5)
    desk.says("first")
    desk.tell(job("a"))
    desk.says("first", state="asking", job="a", attempt=1)
    desk.says("second")
    del desk.robots["first"]
    assert desk.wait(30) == []
    assert desk.allocator.blocked() == {"a": "north has not published the outcome"}
    assert desk.tell(JobOutcome(0, "a", 1, False))[-1] == ("a", 2, "second", "go")


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (job("a"), "known already"),
        (job("b", "nort"), "did you mean 'north'"),
        (job("b", pickup=(50, 50)), "not on the floor"),
        (job("b", pickup=(1,)), "x and y"),
        (JobOutcome(0, "b", 1, True), "unknown job"),
        (JobOutcome(0, "a", 2, True), "unknown"),
        (JobOutcome(0, "done", 1, True), "over"),
        (Override(0, "a", "ghost"), "unknown"),
        (Override(0, "a", "robot"), "already"),
        (Override(0, "done", "robot"), "delivered"),
        (RobotStatus(4, "robot", 0.5, 0.4, 0.1, "away"), "newer"),
        (RobotStatus(9, "far", 99, 0, 0.1), "not on the floor"),
        (Closures(0, (10**6,)), "cells of this floor"),
    ],
)
def test_a_wrong_message_is_rejected_with_a_reason_and_changes_nothing(message, reason):
    desk = Desk()
    desk.says("robot", stamp=5)
    desk.tell(job("done"))
    desk.tell(JobOutcome(0, "done", 1, True), job("a"))
    kinds = (Job, Assignment, JobOutcome, Override)
    before = list(desk.allocator.journal.read(*kinds))
    with pytest.raises(InputError, match=reason):
        desk.tell(message)
    assert desk.tell() == []
    assert list(desk.allocator.journal.read(*kinds)) == before


def test_the_operator_overrides_an_assignment():
    desk = Desk()
    desk.says("near", y=0.7)
    desk.says("far", y=0.1)
    assert desk.tell(job("a")) == [("a", 1, "near", "go")]
    assert desk.tell(Override(0, "a", "far")) == [("a", 1, "near", "over"), ("a", 2, "far", "go")]
    assert desk.last(Assignment).why == "the operator chose this robot"


def test_a_blocked_job_holds_up_no_other_and_goes_out_once_it_can():
    desk = Desk(queue=1)
    desk.says("weak")
    desk.wait(7)
    assert desk.tell(job("anvil", weight=9), job("pin")) == [("pin", 1, "weak", "go")]
    assert desk.last(Report)[1:] == ("anvil", "blocked", "no robot can carry 9")
    desk.says("strong", capacity=10)
    assert desk.tell(JobOutcome(0, "pin", 1, True))[-1] == ("anvil", 1, "strong", "go")
    assert desk.allocator.blocked() == {}


def test_a_job_that_always_fails_is_blocked_in_the_end():
    desk = Desk(attempts=3)
    desk.says("robot")
    desk.wait(7)
    desk.tell(job("a"))
    for attempt in (1, 2, 3):
        desk.tell(JobOutcome(0, "a", attempt, False))
    assert desk.allocator.blocked() == {"a": "3 attempts have failed"}
    assert desk.tell(Override(0, "a", "robot")) == [("a", 4, "robot", "go")]


def test_a_far_job_does_not_starve_among_near_ones():
    desk = Desk()
    desk.says("only", y=0.7)
    desk.tell(job("near 0"), job("far", "south", pickup=(0.05, 0.75)))
    for number in range(1, 200):
        desk.wait(1)
        if (sent := desk.last(Assignment)).job == "far":
            break
        desk.tell(job(f"near {number}"), JobOutcome(0, sent.job, 1, True))
    assert sent.job == "far"
    assert number > 1


def test_an_arm_learns_which_robot_asks_first():
    """`boaster` claims to be the faster, and always comes second."""
    desk, ready_for = Desk(allocator="nearest"), []
    desk.says("boaster", speed=0.2)
    desk.says("steady", speed=0.1)
    for number in range(3):
        given = desk.tell(job(f"a{number}"), job(f"b{number}"))
        ready_for.append(desk.last(Preparation).robot)
        for name, attempt, robot, _ in sorted(given, key=lambda sent: sent[2], reverse=True):
            desk.wait(4)
            desk.says(robot, state="asking", job=name, attempt=attempt)
            desk.tell(JobOutcome(0, name, attempt, True))
            desk.says(robot, state="idle")
    assert ready_for == ["boaster", "steady", "steady"]


@pytest.mark.parametrize("allocator", ["default", "ucb1"])
def test_jobs_and_learning_survive_a_crash(tmp_path, allocator):
    desk = Desk(tmp_path, allocator=allocator)
    desk.says("good")
    desk.says("bad")
    for number in range(12):
        desk.tell(job(f"job {number}"))
        while (sent := desk.last(Assignment)).stage == "go":
            desk.tell(JobOutcome(0, sent.job, sent.attempt, sent.robot == "good"))
    desk.tell(job("x"), job("y"), job("z"))
    again = Desk(tmp_path, allocator=allocator)
    pair = (["north"], ["good", "bad"])
    ((good, bad),) = again.allocator.policy.chances.scores(*pair)
    assert [good, bad] == pytest.approx(desk.allocator.policy.chances.scores(*pair)[0], abs=0.1)
    assert sorted(entry.job.job for entry in again.allocator.backlog.unfinished()) == list("xyz")
    assert len(again.tell()) == 2  # the two under way are renewed, not given out afresh
    assert again.allocator.backlog.assignments == desk.allocator.backlog.assignments


def test_a_damaged_or_newer_journal_is_refused(tmp_path):
    Journal(tmp_path).close()
    file = tmp_path / "journal.sqlite"
    whole = file.read_bytes()
    file.write_bytes(whole[:63] + b"\x02" + whole[64:])  # the last byte of SQLite's user_version
    with pytest.raises(InputError, match="needs a newer"):
        Journal(tmp_path)
    file.write_bytes(b"no database" * 100)
    with pytest.raises(InputError, match="damaged"):
        Journal(tmp_path)
