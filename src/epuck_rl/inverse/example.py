"""Generated demonstrations, for trying inverse RL without a robot."""

import itertools

import numpy as np

from epuck_rl.inverse.demonstrations import Demonstration, evenly_spaced

# In millimetres. The obstacle appears nowhere in the demonstrations.
WORKSPACE = np.array([100.0, 200.0, 100.0])
OBSTACLE = np.array([[20.0, 80.0, 0.0], [80.0, 120.0, 60.0]])


def hits_obstacle(path: np.ndarray, obstacle: np.ndarray = OBSTACLE) -> bool:
    points = evenly_spaced(path, 2000)
    return bool(((points > obstacle[0]) & (points < obstacle[1])).all(axis=1).any())


def guided_arm(count: int, seed: int, obstacle: np.ndarray = OBSTACLE) -> list[Demonstration]:
    """An arm is guided from one end of the workspace to the other, just clear of an obstacle."""
    rng = np.random.default_rng(seed)
    clear = obstacle + np.array([[-5.0], [5.0]])
    demonstrations: list[Demonstration] = []
    while len(demonstrations) < count:
        start, goal = rng.uniform([[10, 2, 5], [10, 165, 5]], [[90, 35, 65], [90, 198, 65]])
        phase, progress = _smooth_timing(rng)
        straight = start + progress * (goal - start)
        sway = np.sin(np.pi * progress * [2, 3]) @ rng.normal(0, 1.5, (2, 3))
        bends = rng.normal(0, 35, (60, 3)) * [1, 0, 1]
        for bend in sorted(bends, key=np.linalg.norm):
            points = straight + sway + np.sin(np.pi * progress) * bend
            inside = (points >= 0).all() and (points <= WORKSPACE).all()
            if inside and not hits_obstacle(points, clear):
                times = phase[:, 0] * rng.uniform(1.5, 2.5)
                demonstrations.append(Demonstration(str(len(demonstrations)), points, times))
                break
    return demonstrations


def reaching(count: int, seed: int) -> list[Demonstration]:
    """A hand reaches over a table, in metres, for one of three things. It always swings left."""
    rng = np.random.default_rng(seed)
    targets = {"cup": (-0.2, 0.4), "book": (0.0, 0.45), "phone": (0.2, 0.4)}
    demonstrations = []
    for number, (name, position) in zip(range(count), itertools.cycle(targets.items())):
        start, goal = rng.normal([(0, 0), position], 0.012)
        phase, progress = _smooth_timing(rng)
        swing = np.sin(np.pi * progress) * rng.normal([-0.08, 0], 0.025)
        points = start + progress * (goal - start) + swing
        times = phase[:, 0] * rng.uniform(0.8, 1.4)
        demonstrations.append(Demonstration(str(number), points, times, name))
    return demonstrations


def _smooth_timing(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Unevenly sampled shares of the time, and of the way that the least jerk covers by then."""
    phase = np.sort(np.r_[0, rng.uniform(size=58), 1])[:, None]
    return phase, 10 * phase**3 - 15 * phase**4 + 6 * phase**5


EXAMPLES = {"arm": guided_arm, "reaching": reaching}
