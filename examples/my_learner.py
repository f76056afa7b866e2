"""Q-learning that tries the least used action now and then. To use it:

epuck-rl train double_t --learner examples/my_learner.py:Restless --set every=3
"""

import numpy as np

import epuck_rl


class Restless(epuck_rl.Learner):
    class Settings(epuck_rl.Settings):
        every: int = 3
        """Explore on one visit in this many."""

    def __init__(self, *arguments):
        super().__init__(*arguments)  # sets states, actions, discount, seed, legal and settings
        self.q, self.tries = np.zeros((2, self.states, self.actions))

    def act(self, state):
        if self.tries[state].sum() % self.settings.every == 0:
            return np.where(self.legal[state], self.tries[state], np.inf).argmin()
        return self.greedy(state)

    def greedy(self, state):
        return np.where(self.legal[state], self.q[state], -np.inf).argmax()

    def learn(self, state, action, reward, next_state, terminated):
        ahead = 0 if terminated else self.q[next_state, self.greedy(next_state)]
        self.q[state, action] += 0.5 * (reward + self.discount * ahead - self.q[state, action])
        self.tries[state, action] += 1

    def state_dict(self):
        return {"q": self.q, "tries": self.tries}

    def load_state_dict(self, tree):
        self.q, self.tries = tree["q"], tree["tries"]
