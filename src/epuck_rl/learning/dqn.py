"""Deep Q-learning (Mnih et al. 2015), with double Q-learning (van Hasselt et al. 2016)."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it can be limited)
from numba import njit
from threadpoolctl import ThreadpoolController

from epuck_rl import randomness
from epuck_rl.errors import InputError, RunError
from epuck_rl.learning import network
from epuck_rl.learning.dqn_replay import AVERAGE, MOMENTS, ONLINE, Replay, best_action, update
from epuck_rl.learning.dqn_settings import DqnSettings
from epuck_rl.learning.learner import Learner

State = Any
"""A vector of readings, or the number of a state, which stands for a one-hot vector."""
Reading = tuple[np.ndarray, np.ndarray]
"""The network's input for a state, and the actions that are legal there."""

MAX_NUMBERS = 500_000_000
MAX_READING = 1e15
LONGEST_HORIZON = 10_000
# Values this many times larger than any return could be have diverged.
DIVERGED = 100

# Products this small only lose by threads, and badly so beside a simulator.
_BLAS = ThreadpoolController().select(user_api="blas")
_BACKGROUND = ThreadPoolExecutor(1, "dqn")


@njit(cache=True)
def _usable(before: np.ndarray, after: np.ndarray) -> bool:
    usable = True
    for i in range(len(before)):
        usable &= abs(before[i]) < MAX_READING and abs(after[i]) < MAX_READING
    return usable


class Dqn(Learner):
    """A network with one output for each action, trained on mini-batches of remembered steps.

    `learn` only remembers its step. The updates that it earns are done by `rehearse` or by the next
    `learn`, and steer actions from that next `learn` on. So the result is the same either way,
    unless they outlast the action of a robot that cannot wait.
    """

    Settings = DqnSettings
    reads_sensors = True

    def __init__(
        self,
        states: int,
        actions: int,
        discount: float,
        seed: int,
        legal: np.ndarray | None,
        settings: DqnSettings,
    ) -> None:
        super().__init__(states, actions, float(discount), seed, legal, settings)
        self._any_action = np.ones(actions, bool)
        self._sizes = np.array([states, *self.settings.hidden, actions], np.int64)
        self._check_size(self.settings)
        weights = network.initial_weights(self._sizes, np.random.default_rng(seed))
        self._copies = np.zeros((MOMENTS + 2, len(weights)), np.float32)
        self._copies[:MOMENTS] = weights
        self._acting = self._copies[: AVERAGE + 1].copy()
        self._activity = np.zeros((self._sizes.sum(), 1), np.float32)
        self._replay = Replay(self.settings.replay_size, states, actions)
        self._exploring = randomness.stream(seed, "dqn exploration")
        self._sampling = randomness.stream(seed, "dqn replay")
        self.steps = self.updates = self._owed = 0
        self._largest_reward = self._value_size = 0.0
        self._rehearsal: Future[None] | None = None
        self._behind = self._real_time = False
        self._unfiled: list[tuple[Reading, int, float, Reading, bool]] = []
        # Compile now, before a robot waits for its first action.
        self._update(0, self.settings)
        _usable(self._acting[0], self._acting[0])
        self.greedy(0)
        self.act(0)

    @property
    def epsilon(self) -> float:
        """The chance of a random action now."""
        settings = self.settings
        if self.steps < settings.learning_starts:
            return 1.0
        left = 1 - self.steps / settings.epsilon_steps if self.steps < settings.epsilon_steps else 0
        return settings.epsilon + left * (1 - settings.epsilon)

    def act(self, state: State) -> int:
        vector, legal = self._read(state)
        if randomness.uniform(self._exploring) < self.epsilon:
            choices = np.flatnonzero(legal if legal.any() else self._any_action)
            return int(choices[randomness.below(self._exploring, len(choices))])
        return best_action(self._forward(ONLINE, vector), 0, legal)

    def greedy(self, state: State) -> int:
        vector, legal = self._read(state)
        return best_action(self._forward(AVERAGE, vector), 0, legal)

    def q_values(self, state: State) -> np.ndarray:
        """The value of each action, by the network that `greedy` follows."""
        return self._forward(AVERAGE, self._read(state)[0])[:, 0].astype(float)

    def action_values(self) -> np.ndarray:
        return np.array([self.q_values(state) for state in range(self.states)])

    def learn(
        self, state: State, action: int, reward: float, next_state: State, terminated: bool
    ) -> None:
        before, after = self._read(state), self._read(next_state)
        if not 0 <= action < self.actions:
            raise InputError(f"action {action} is not one of 0 to {self.actions - 1}")
        if not (abs(reward) < MAX_READING and _usable(before[0], after[0])):
            raise InputError(f"dqn needs finite readings and rewards below {MAX_READING:g}")
        self._unfiled.append((before, action, reward, after, terminated))
        if not (self._real_time and self._rehearsal and not self._rehearsal.done()):
            self._file_steps()

    def rehearse(self, real_time: bool = False) -> None:
        """Start the updates that are due on another thread, to run while the robot moves.

        In `real_time`, `learn` does not wait for them, and rounds that fall due meanwhile are one.
        """
        self._real_time = real_time
        if self._owed:
            self._rehearsal = _BACKGROUND.submit(self._update, self._owed, self.settings)
            self._owed = 0

    def configure(self, **changes: Any) -> None:
        changed = self.settings.changed(**changes)
        for name in ("hidden", "replay_size"):
            if getattr(changed, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change during a run")
        self._check_size(changed)
        self.settings = changed

    def state_dict(self) -> dict[str, Any]:
        if self._unfiled:
            self._file_steps()
        self._catch_up()
        return {
            "sizes": self._sizes.tolist(),
            "copies": self._copies.copy(),
            "acting": self._acting.copy(),
            "replay": self._replay.state_dict(),
            "streams": np.concatenate([self._exploring, self._sampling]),
            "steps": self.steps,
            "updates": self.updates,
            "largest_reward": self._largest_reward,
        }

    def load_state_dict(self, tree: dict[str, Any]) -> None:
        if tree["sizes"] != self._sizes.tolist():
            raise InputError(
                f"the saved network has layers of {tree['sizes']}, not {self._sizes.tolist()}; "
                "use the robot and the `hidden` that it was trained with"
            )
        if self._rehearsal:
            self._rehearsal.result()
        self._copies[:], self._acting[:] = tree["copies"], tree["acting"]
        self._replay.load_state_dict(tree["replay"])
        self._exploring[0], self._sampling[0] = tree["streams"]
        self.steps, self.updates = tree["steps"], tree["updates"]
        self._largest_reward = tree["largest_reward"]
        self._owed, self._value_size, self._behind, self._unfiled = 0, 0.0, True, []

    def _read(self, state: State) -> Reading:
        vector = np.array(state, np.float32)
        if vector.shape == (self.states,):
            return vector, self._any_action
        if not isinstance(state, int | np.integer) or not 0 <= state < self.states:
            raise InputError(f"dqn takes {self.states} readings, or a state below {self.states}")
        return np.eye(1, self.states, int(state), np.float32)[0], self.legal[state]

    def _forward(self, copy: int, vector: np.ndarray) -> np.ndarray:
        self._activity[: self.states, 0] = vector
        return network.forward(self._acting[copy], self._sizes, self._activity)

    def _file_steps(self) -> None:
        """Put the new steps into the replay memory, once no update is reading it."""
        self._catch_up()
        if self._behind:
            self._acting[:], self._behind = self._copies[: AVERAGE + 1], False
        settings = self.settings
        for before, action, reward, after, terminated in self._unfiled:
            if not self._replay.ends_with(before[0]):
                self._replay.observe(*before, terminal=False)
            self._replay.leave(action, reward)
            self._replay.observe(*after, terminated)
            self._largest_reward = max(self._largest_reward, abs(float(reward)))
            self.steps += 1
            if self.steps >= settings.learning_starts and self.steps % settings.train_every == 0:
                self._owed = settings.updates
        self._unfiled.clear()

    def _catch_up(self) -> None:
        if self._rehearsal:
            self._rehearsal.result()
            self._rehearsal = None
        if self._owed:
            self._update(self._owed, self.settings)
            self._owed = 0
        horizon = 1 / max(1 - self.discount, 1 / LONGEST_HORIZON)
        possible = max(self._largest_reward * horizon, 1.0)
        if self._value_size <= DIVERGED * possible:
            return
        # A network's first guesses are as large as its readings, which is no divergence.
        readings = np.abs(self._replay.arrays()[0][:1000]).max()
        if math.isnan(self._value_size) or self._value_size > DIVERGED * (possible + readings):
            raise RunError(
                f"dqn diverged at step {self.steps:,}: its values reached {self._value_size:.2g}, "
                f"where no return can exceed {possible:.2g}. The last good checkpoint, if any, "
                "is kept; try a lower learning_rate"
            )

    def _update(self, count: int, settings: DqnSettings) -> None:
        with _BLAS.limit(limits=1):
            self._value_size = update(
                self._copies,
                self._sizes,
                *self._replay.arrays(),
                self._replay.added,
                self._sampling,
                self.updates + 1,
                count,
                settings.batch_size,
                self.discount,
                settings.lookahead,
                settings.double,
                settings.learning_rate,
                settings.target_every,
                settings.average_over,
            )
        self.updates += count
        self._behind = True

    def _check_size(self, settings: DqnSettings) -> None:
        sizes = self._sizes
        needs = {
            "replay_size": settings.replay_size * (self.states + self.actions),
            "hidden": 8 * int(sizes[1:] @ sizes[:-1]),
            "batch_size": 4 * settings.batch_size * int(sizes.sum()),
        }
        if sum(needs.values()) > MAX_NUMBERS:
            raise InputError(
                f"dqn with {self.states:,} inputs would pass the limit of "
                f"{MAX_NUMBERS * 4 / 1e9:g} GB; lower {max(needs, key=needs.__getitem__)}"
            )
