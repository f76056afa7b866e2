"""The replay memory of DQN, and learning from mini-batches of it."""

from typing import Any

import numpy as np
from numba import njit

from epuck_rl.learning.network import adam, backward, forward
from epuck_rl.randomness import below

# In place of an action: nothing is known to follow this observation, or nothing can.
OPEN, TERMINAL = -1, -2
# The rows of the array that holds every copy of the weights.
ONLINE, AVERAGE, TARGET, MOMENTS = 0, 1, 2, 3
MAX_GRADIENT_NORM = 10.0


class Replay:
    """The latest observations in a ring, each with the action and reward that led to the next."""

    def __init__(self, capacity: int, inputs: int, actions: int) -> None:
        self.observations = np.zeros((capacity, inputs), np.float32)
        self.legal = np.zeros((capacity, actions), bool)
        self.actions = np.zeros(capacity, np.int32)
        self.rewards = np.zeros(capacity, np.float32)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.actions))

    def ends_with(self, observation: np.ndarray) -> bool:
        newest = (self.added - 1) % len(self.actions)
        same = self.observations[newest].tobytes() == observation.tobytes()
        return same and self.actions[newest] == OPEN

    def observe(self, observation: np.ndarray, legal: np.ndarray, terminal: bool) -> None:
        row = self.added % len(self.actions)
        self.observations[row], self.legal[row] = observation, legal
        self.actions[row] = TERMINAL if terminal else OPEN
        self.added += 1

    def leave(self, action: int, reward: float) -> None:
        """Note what was done at the newest observation."""
        newest = (self.added - 1) % len(self.actions)
        self.actions[newest], self.rewards[newest] = action, reward

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The rows in use."""
        used = slice(len(self))
        return self.observations[used], self.legal[used], self.actions[used], self.rewards[used]

    def state_dict(self) -> dict[str, Any]:
        """Oldest first, so that a memory of another size can take it up."""
        oldest = self.added % max(len(self), 1)
        return {"rows": [np.roll(rows, -oldest, axis=0) for rows in self.arrays()]}

    def load_state_dict(self, tree: dict[str, Any]) -> None:
        self.added = min(len(tree["rows"][0]), len(self.actions))
        for rows, saved in zip(self.arrays(), tree["rows"], strict=True):
            rows[:] = saved[len(saved) - self.added :]


@njit(cache=True)
def best_action(values: np.ndarray, column: int, legal: np.ndarray) -> int:
    best = 0
    for action in range(len(legal)):
        if legal[action] and (not legal[best] or values[action, column] > values[best, column]):
            best = action
    return best


@njit(cache=True, nogil=True)
def update(
    copies: np.ndarray,
    sizes: np.ndarray,
    observations: np.ndarray,
    legal: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    added: int,
    stream: np.ndarray,
    first: int,
    count: int,
    batch: int,
    discount: float,
    lookahead: int,
    double: bool,
    rate: float,
    target_every: int,
    average_over: int,
) -> float:
    """Do `count` updates, numbered from `first`. Returns the mean size of the last one's values."""
    online, average, target = copies[ONLINE], copies[AVERAGE], copies[TARGET]
    gradient = np.empty(len(online), np.float32)
    now = np.empty((sizes.sum(), batch), np.float32)
    then = np.empty((sizes.sum(), batch), np.float32)
    error = np.empty((sizes[-1], batch), np.float32)
    taken, reached = np.empty(batch, np.int64), np.empty(batch, np.int64)
    chosen = np.empty(batch, np.int64)
    returns, remaining = np.empty(batch), np.empty(batch)
    size = 0.0
    for step in range(first, first + count):
        for k in range(batch):
            row = (added + below(stream, len(actions))) % len(actions)
            while actions[row] < 0:
                row = (added + below(stream, len(actions))) % len(actions)
            taken[k], returns[k], remaining[k] = actions[row], 0.0, 1.0
            for i in range(sizes[0]):
                now[i, k] = observations[row, i]
            for _ in range(lookahead):
                returns[k] += remaining[k] * rewards[row]
                row = (row + 1) % len(actions)
                remaining[k] *= 0.0 if actions[row] == TERMINAL else discount
                if actions[row] < 0:
                    break
            reached[k] = row
            for i in range(sizes[0]):
                then[i, k] = observations[row, i]

        next_q = forward(online if double else target, sizes, then)
        for k in range(batch):
            chosen[k] = best_action(next_q, k, legal[reached[k]])
        if double:
            next_q = forward(target, sizes, then)
        q = forward(online, sizes, now)
        error.fill(0)
        size = 0.0
        for k in range(batch):
            wanted = returns[k] + remaining[k] * next_q[chosen[k], k]
            # The slope of the Huber loss: that of the square, but never steeper than 1.
            error[taken[k], k] = min(max(q[taken[k], k] - wanted, -1.0), 1.0) / batch
            size += abs(q[taken[k], k]) / batch
        backward(online, sizes, now, error, gradient)
        adam(online, gradient, copies[MOMENTS:], step, rate, MAX_GRADIENT_NORM)

        # Early on the mean is over the latest tenth of the updates, so that it keeps up.
        share = np.float32(max(1 / average_over, min(1.0, 10 / step)))
        for i in range(len(online)):
            average[i] += share * (online[i] - average[i])
        if step % target_every == 0:
            for i in range(len(online)):
                target[i] = online[i]
    return size
