"""Generated demonstrations of the lecture's experiment: an arm is guided around an obstacle.

The workspace is 100 x 200 x 100 mm. The obstacle appears nowhere in the demonstrations.
"""

import numpy as np

from epuck_rl.inverse.demonstrations import Demonstration, evenly_spaced

WORKSPACE = np.array([100.0, 200.0, 100.0])
OBSTACLE = np.array([[20.0, 80.0, 0.0], [80.0, 120.0, 60.0]])


def hits_obstacle(path: np.ndarray, obstacle: np.ndarray = OBSTACLE) -> bool:
    points = evenly_spaced(path, 2000)
    return bool(((points > obstacle[0]) & (points < obstacle[1])).all(axis=1).any())


def guided_arm(count: int, seed: int, obstacle: np.ndarray = OBSTACLE) -> list[Demonstration]:
    """Smooth reaches between random points at either end, each bent just enough to pass clear."""
    rng = np.random.default_rng(seed)
    clear = obstacle + np.array([[-5.0], [5.0]])
    demonstrations: list[Demonstration] = []
    while len(demonstrations) < count:
        start, goal = rng.uniform([[10, 2, 5], [10, 165, 5]], [[90, 35, 65], [90, 198, 65]])
        phase = np.sort(np.r_[0, rng.uniform(size=58), 1])[:, None]  # uneven sampling
        progress = 10 * phase**3 - 15 * phase**4 + 6 * phase**5  # least jerk
        straight = start + progress * (goal - start)
        sway = np.sin(np.pi * progress * [2, 3]) @ rng.normal(0, 1.5, (2, 3))
        bends = rng.normal(0, 35, (60, 3)) * [1, 0, 1]
        for bend in sorted(bends, key=np.linalg.norm):
            points = straight + sway + np.sin(np.pi * progress) * bend
            if (points >= 0).all() and (points <= WORKSPACE).all():  # noqa: SIM102
                if not hits_obstacle(points, clear):
                    times = phase[:, 0] * rng.uniform(1.5, 2.5)
                    demonstrations.append(Demonstration(str(len(demonstrations)), points, times))
                    break
    return demonstrations
