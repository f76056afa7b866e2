import numpy as np
import pytest

from epuck_rl.fleet.floor import Floor
from epuck_rl.fleet.pibt import NOWHERE
from epuck_rl.fleet.traffic import Traffic
from epuck_rl.world.grids import ascii_place, tiled_place

COMB = "..........\n..........\n.#.#.#.#.#\n.#.#.#.#.#\n.#.#.#.#.#"
TWO_ROOMS = "...#####...\n...........\n...#####..."
TREE = "###.###.###\n###.###.###\n...........\n#.###.###.#\n#.###.###.#"
RING = ".....\n.###.\n.###.\n....."


class Drive:
    """Robots that take a random time over each move, checked against where they truly are."""

    def __init__(self, place, cells, seed=0):
        self.place, self.draw, self.now = place, np.random.default_rng(seed), 0.0
        self.traffic = Traffic(Floor(place), cells, seed, patience=20)
        self.covers = [[cell] for cell in cells]

    def step(self, on_arrival=lambda: None):
        self.now += 1
        for robot, covers in enumerate(self.covers):
            if len(covers) == 2 and self.draw.random() < 0.7:
                del covers[0]
                self.traffic.arrive(robot)
        on_arrival()
        for robot in self.traffic.step(self.now):
            target = self.traffic.target[robot]
            assert target in self.place.neighbours[self.covers[robot][0]]
            assert len(self.covers[robot]) == 1
            assert not any(target in covers for covers in self.covers)
            self.covers[robot].append(target)

    def there(self, robot):
        return self.covers[robot] == [self.traffic.goal[robot]] == [self.traffic.target[robot]]

    def errands(self, busy, each):
        """Whether the first robots each get to so many random goals."""
        left = [each + 1] * busy

        def send_on():
            for robot in range(busy):
                if self.now == 1 or self.there(robot):
                    left[robot] -= 1
                    goal = int(self.draw.integers(len(self.place.xy))) if left[robot] else NOWHERE
                    self.traffic.send(robot, goal, self.now)

        while any(left) and self.now < 400 * each:
            self.step(send_on)
        return not any(left)


def scattered(place, robots, seed):
    return Drive(place, np.random.default_rng(seed).permutation(len(place.xy))[:robots], seed)


@pytest.mark.parametrize(
    ("grid", "robots"),
    [(COMB, 10), (TWO_ROOMS, 6), (TREE, 4), (RING, 3)],
    ids=["comb", "two rooms", "tree", "ring"],
)
@pytest.mark.parametrize("seed", range(3))
def test_dead_ends_doors_and_idle_robots_stop_nobody(grid, robots, seed):
    assert scattered(ascii_place(grid, 1.0), robots, seed).errands(robots - 1, each=8)


@pytest.mark.parametrize("seed", range(15))
def test_every_robot_gets_through_a_random_clutter(seed):
    place = tiled_place(np.random.default_rng(seed).random((12, 12)) > 0.3, 1.0).region(None)
    robots = len(place.xy) // 6
    assert scattered(place, robots, seed).errands(robots * 3 // 4, each=4)


def test_a_silent_robot_keeps_both_its_cells_and_others_go_round():
    place = ascii_place("a..b.c\n.####.\n......", 1.0)
    a, b, c = (int(place.names[mark][0]) for mark in "abc")
    drive = Drive(place, [b, a])
    drive.traffic.send(0, a, 0)
    assert drive.traffic.step(0).tolist() == [0]
    drive.traffic.freeze(0, True)
    drive.traffic.send(1, c, 0)
    for _ in range(40):
        drive.step()
        assert not {b, b - 1} & set(drive.covers[1])
    assert drive.there(1)


def test_a_robot_leaves_an_area_that_closes_around_it_and_none_enters():
    place = ascii_place("a.....b\n..xxx..\n..xyx..\n.......", 1.0)
    closed = [*place.names["x"].tolist(), *place.names["y"].tolist()]
    drive = Drive(place, [closed[-1], int(place.names["a"][0])])
    drive.traffic.close("spill", closed)
    drive.traffic.send(1, closed[0], 0)
    for _ in range(30):
        drive.step()
        assert not set(closed) & set(drive.covers[1])
    assert not set(closed) & set(drive.covers[0])
    drive.traffic.close("spill", [])
    for _ in range(30):
        drive.step()
    assert drive.there(1)
