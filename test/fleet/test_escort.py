"""Traffic's dealings with a robot that does not do as it is told."""

import pytest
from commands import experiment

from epuck_rl.fleet.escort import Escort
from epuck_rl.fleet.floor import Floor
from epuck_rl.fleet.messages import Assignment, Report
from epuck_rl.records import Outcome


class Pair:
    """Two robots on the table, of which the first is sent to the north station."""

    def __init__(self, saved=None):
        run = experiment("tabletop", robots=2)
        self.xy = [tuple(point) for point in run.warehouse.place.xy.tolist()]
        self.escort = Escort(run.couriers(Floor(run.warehouse.place)))
        self.traffic, self.at = self.escort.traffic, [r.pose[:2] for r in run.warehouse.robots]
        if saved:
            self.escort.load_state_dict(saved)
        drop = self.xy[run.warehouse.stations["north"]]
        sent = Assignment(0, 1, "a", 1, "epuck_1", "north", "go", (), drop, 0, 1000, "")
        self.escort.couriers.receive(sent)

    def step(self, seconds=0.1, heard=(0, 1)):
        self.escort.requests.clear()
        for robot in heard:
            self.escort.hear_pose(robot, self.at[robot])
        self.escort.step(self.escort.now + seconds)
        return dict(self.escort.requests)


def test_a_request_that_nothing_comes_of_is_sent_again():
    pair = Pair()
    first = pair.step()[0]
    repeats = [request for _ in range(10) for request in pair.step(1).values()]
    assert [(again.pose, again.number > first.number) for again in repeats] == [(first.pose, True)]


def test_a_robot_backs_off_from_something_that_is_not_on_the_map_and_goes_round():
    pair = Pair()
    request = first = pair.step()[0]
    start = pair.at[0]
    pair.at[0] = (start[0] + first.pose[0]) / 2, (start[1] + first.pose[1]) / 2
    for _ in range(3):
        assert request.pose == first.pose
        pair.escort.hear_outcome(0, Outcome(0, request.number, "blocked"))
        request = pair.step()[0]
    assert request.pose == start
    pair.at[0] = start
    assert pair.step()[0].pose not in (first.pose, pair.at[0])


def test_a_robot_that_was_carried_off_is_reported_avoided_and_taken_back_in():
    pair, cell = Pair(), 7
    pair.step()
    pair.at[1] = pair.xy[cell][0] + 0.04, pair.xy[cell][1]
    assert pair.step()[1].pose == pytest.approx(pair.xy[cell])
    reports = [item[1:3] for item in pair.escort.couriers.outbox if isinstance(item, Report)]
    assert reports == [("epuck_2", "astray")]
    assert {cell, cell + 1} <= set(pair.traffic.floor.solid)
    pair.at[1] = pair.xy[cell]
    pair.step()
    assert (pair.traffic.cell[1], pair.traffic.floor.solid) == (cell, ())


def test_after_a_restart_a_silent_robot_still_holds_both_its_cells():
    before = Pair()
    target = before.xy.index(before.step()[0].pose)
    after = Pair(before.escort.state_dict())
    for _ in range(10):
        assert 0 not in after.step(1, heard=[1])
    assert set(after.traffic.floor.solid) == {before.traffic.cell[0], target}


@pytest.mark.parametrize(("status", "tries"), [("lost", 1), ("blocked", 6)])
def test_others_go_round_a_robot_that_cannot_finish_its_move(status, tries):
    pair = Pair()
    for _ in range(tries):
        request = pair.step()[0]
        (x0, y0), (x1, y1) = pair.xy[pair.traffic.cell[0]], request.pose
        pair.at[0] = (x0 + x1) / 2, (y0 + y1) / 2
        pair.escort.hear_outcome(0, Outcome(0, request.number, status))
    assert not pair.step()
    assert set(pair.traffic.floor.solid) == {pair.traffic.cell[0], pair.traffic.target[0]}
    (again,) = [request for _ in range(35) for request in pair.step(1).values()]
    pair.at[0] = again.pose
    assert pair.step() or pair.step()
    assert not pair.traffic.frozen[0]
