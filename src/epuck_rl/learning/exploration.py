"""The textbook ways to choose an action from its value."""

import math
from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from epuck_rl.learning.compiled import helper, kernel
from epuck_rl.learning.mdp import MAX_REWARD
from epuck_rl.learning.tables import Tables
from epuck_rl.randomness import uniform
from epuck_rl.settings import Settings, Word, plain_key

Rule = Literal["greedy", "epsilon_greedy", "glie", "softmax", "optimistic", "ucb"]
RULES = get_args(Rule)
GREEDY, EPSILON_GREEDY, GLIE, SOFTMAX, OPTIMISTIC, UCB, FIXED_POLICY = range(len(RULES) + 1)
_IMPLIED = {
    "epsilon": "epsilon_greedy",
    "beta": "softmax",
    "r_plus": "optimistic",
    "tries": "optimistic",
    "confidence": "ucb",
}
GLIE_VISITS = 5
"""Under glie, epsilon falls as 1/t, and is a half after this many visits for each action."""


class ExplorationSettings(Settings):
    exploration: Word[Rule] = "epsilon_greedy"
    """greedy, epsilon_greedy, glie, softmax, optimistic or ucb. Giving only a rule's own setting,
    such as beta, selects that rule."""
    epsilon: float = Field(0.1, ge=0, le=1)
    """epsilon_greedy: the chance of a random action."""
    beta: float = Field(1.0, ge=0)
    """softmax: the inverse temperature. Larger is greedier."""
    r_plus: float = Field(2.0, ge=-MAX_REWARD, le=MAX_REWARD)
    """optimistic: R+, the value given to an action until it has had its tries."""
    tries: int = Field(5, ge=1, le=10**9)
    """optimistic: Ne, how often each action is tried before its own value counts."""
    confidence: float = Field(1.0, ge=0)
    """ucb: c in Q + c sqrt(ln N(s) / N(s, a))."""
    initial_value: float = Field(0.0, ge=-MAX_REWARD, le=MAX_REWARD)
    """The value of an action that has never been tried."""

    @model_validator(mode="before")
    @classmethod
    def _rule_implied(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        keys = [plain_key(key) for key in given]
        implied = [_IMPLIED[key] for key in keys if key in _IMPLIED]
        return (
            {**given, "exploration": implied[-1]}
            if implied and "exploration" not in keys
            else given
        )


@kernel
def act(t: Tables, state: int) -> int:
    return choose(t, state)


@helper
def choose(t: Tables, state: int) -> int:
    """Work out the chance of each action in this state, and draw one."""
    if t.agent[0].exploration != FIXED_POLICY:
        _set_chances(t, state)
    return draw_action(t, state)


@helper
def draw_action(t: Tables, state: int) -> int:
    agent, actions = t.agent[0], t.pairs.shape[1]
    chosen, left = -1, uniform(t.stream)
    entropy, last_chance, last_term = 0.0, 1.0, 0.0
    for action in range(actions):
        chance = t.pairs[state, action].chance
        if chance > 0:
            if left >= 0:
                chosen = action
            left -= chance
            if chance != last_chance:  # most actions share a chance, and logarithms are slow
                last_chance, last_term = chance, chance * math.log2(chance)
            entropy -= last_term
    agent.policy_entropy = entropy
    return chosen


@helper
def _set_chances(t: Tables, state: int) -> None:
    agent, actions = t.agent[0], t.pairs.shape[1]
    rule, visits, choices = agent.exploration, 0, 0
    for action in range(actions):
        visits += t.pairs[state, action].count
        choices += t.pairs[state, action].legal

    best, ties = -math.inf, 0
    for action in range(actions):
        pair = t.pairs[state, action]
        score = pair.q
        if not pair.legal:
            score = -math.inf
        elif rule == OPTIMISTIC and pair.count < agent.tries:
            score = agent.r_plus
        elif rule == UCB and pair.count == 0:
            score = math.inf
        elif rule == UCB:
            score += agent.confidence * math.sqrt(math.log(visits) / pair.count)
        pair.chance = score
        if score > best:
            best, ties = score, 0
        ties += score == best

    if rule == SOFTMAX:
        total = 0.0
        for action in range(actions):
            pair = t.pairs[state, action]
            # Measured from the best, no exponent is positive, so no size of value overflows.
            pair.chance = math.exp(agent.beta * (pair.chance - best)) if pair.legal else 0.0
            total += pair.chance
        for action in range(actions):
            t.pairs[state, action].chance /= total
        return

    epsilon = agent.epsilon if rule == EPSILON_GREEDY else 0.0
    if rule == GLIE:
        epsilon = GLIE_VISITS / (GLIE_VISITS + visits / choices)
    at_random, on_merit = epsilon / choices, (1 - epsilon) / ties
    for action in range(actions):
        pair = t.pairs[state, action]
        pair.chance = pair.legal * (at_random + on_merit * (pair.chance == best))
