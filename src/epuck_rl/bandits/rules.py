"""The bandit rules, compiled. Each gives every arm a score, and the highest is pulled.

`table` has one column per arm and the rows named below. `knobs` is (rule, forget, parameter,
low, high), where rewards are scaled so that `low` is 0 and `high` is 1.
"""

import math

import numpy as np
from numba import njit

from epuck_rl.bandits.gittins import gittins_index, optimistic_index
from epuck_rl.randomness import below, normal, uniform

DEFAULT, EPSILON_GREEDY, EPSILON_DECREASING, SOFTMAX, UCB1, KL_UCB, THOMPSON, GITTINS = range(8)
PULLS, WINS, SCORE, SCORED_AT, SQUARES, ALARM = range(6)
ROWS = 6
ALARM_LEVEL = 6.0  # log odds at which the default believes that an arm has got worse


@njit(cache=True)
def learn(
    table: np.ndarray, knobs: np.ndarray, stream: np.ndarray, arm: int, reward: float
) -> None:
    rule, forget, low, high = knobs[0], knobs[1], knobs[3], knobs[4]
    reward = (reward - low) / (high - low)
    if rule in (THOMPSON, GITTINS):  # a part win counts as a win with that probability
        reward = 1.0 if uniform(stream) < reward else 0.0
    if forget:
        for other in range(table.shape[1]):
            for row in (PULLS, WINS, SQUARES):
                table[row, other] *= 1.0 - forget
            table[SCORED_AT, other] = 0.0
    if rule == DEFAULT:
        _watch_for_decline(table, arm, reward)
    table[PULLS, arm] += 1.0
    table[WINS, arm] += reward
    table[SQUARES, arm] += reward * reward
    pulls = table[PULLS, arm]
    if rule == DEFAULT and pulls > 64 and pulls % 32:  # by now the index just follows the average
        table[SCORE, arm] += (reward - table[WINS, arm] / pulls) / pulls
    else:
        table[SCORED_AT, arm] = 0.0


@njit(cache=True)
def _watch_for_decline(table: np.ndarray, arm: int, reward: float) -> None:
    """Page's CUSUM test of the arm's chance against half of it. An alarm makes the arm new."""
    p = (table[WINS, arm] + 1.0) / (table[PULLS, arm] + 2.0)
    odds = reward * math.log(0.5) + (1.0 - reward) * math.log((1.0 - p / 2.0) / (1.0 - p))
    table[ALARM, arm] = max(0.0, table[ALARM, arm] + odds)
    if table[ALARM, arm] > ALARM_LEVEL + math.log1p(table[PULLS, arm]):
        table[:, arm] = 0.0


@njit(cache=True, error_model="numpy")
def score(table: np.ndarray, knobs: np.ndarray, stream: np.ndarray, memo: np.ndarray) -> None:
    """Fill the row SCORE. `memo[wins, losses]` keeps the exact Gittins indices found so far."""
    rule, parameter = knobs[0], knobs[2]
    t = 1.0
    for arm in range(table.shape[1]):
        t += table[PULLS, arm]
    epsilon = parameter / t if rule == EPSILON_DECREASING else parameter
    explore = rule in (EPSILON_GREEDY, EPSILON_DECREASING) and uniform(stream) < epsilon
    log_t = math.log(t) if rule in (UCB1, KL_UCB) else 0.0
    for arm in range(table.shape[1]):
        n, wins = table[PULLS, arm], table[WINS, arm]
        mean, losses = wins / n if n else 0.0, n - wins
        if rule in (EPSILON_GREEDY, EPSILON_DECREASING):
            value = uniform(stream) if explore else mean
        elif rule == SOFTMAX:  # the highest after Gumbel noise is a draw from the softmax
            value = mean - parameter * math.log(-math.log(1.0 - uniform(stream)))
        elif rule == UCB1:
            value = mean + math.sqrt(parameter * log_t / n) if n else np.inf
        elif rule == KL_UCB:
            value = _kl_bound(mean, log_t / n) if n else np.inf
        elif rule == THOMPSON:
            won = _gamma(stream, wins + 1.0)
            value = won / (won + _gamma(stream, losses + 1.0))
        elif table[SCORED_AT, arm] and (rule == GITTINS or t < 1.05 * table[SCORED_AT, arm]):
            continue  # an index is costly, and hardly moves until its own arm is pulled
        elif rule == GITTINS:
            value = _remembered_index(memo, wins, losses, parameter)
            table[SCORED_AT, arm] = t
        else:
            # Rewards that vary less than wins and losses would are worth more than a pull each.
            worth = (1.0 + mean * losses) / (1.0 + table[SQUARES, arm] - mean * wins)
            discount = 1.0 - 1.0 / (1.0 + parameter / table.shape[1] + t * t / 10_000.0)
            value = optimistic_index(1.0 + worth * wins, 1.0 + worth * losses, discount)
            table[SCORED_AT, arm] = t + 5.0
        table[SCORE, arm] = value


@njit(cache=True)
def choose(table: np.ndarray, knobs: np.ndarray, stream: np.ndarray, memo: np.ndarray) -> int:
    """The arm with the highest score; ties are broken at random."""
    score(table, knobs, stream, memo)
    best, ties = 0, 1
    for arm in range(1, table.shape[1]):
        if table[SCORE, arm] > table[SCORE, best]:
            best, ties = arm, 1
        elif table[SCORE, arm] == table[SCORE, best]:
            ties += 1
            if below(stream, ties) == 0:
                best = arm
    return best


@njit(cache=True)
def learn_and_choose(
    table: np.ndarray,
    knobs: np.ndarray,
    stream: np.ndarray,
    memo: np.ndarray,
    arm: int,
    reward: float,
) -> int:
    """One round in one call, since a call from Python costs more than most rules do."""
    learn(table, knobs, stream, arm, reward)
    return choose(table, knobs, stream, memo)


@njit(cache=True)
def _remembered_index(memo: np.ndarray, wins: float, losses: float, discount: float) -> float:
    row, column = int(wins), int(losses)
    if row != wins or column != losses or max(row, column) >= len(memo):
        return gittins_index(wins + 1.0, losses + 1.0, discount)
    if not memo[row, column]:
        memo[row, column] = gittins_index(wins + 1.0, losses + 1.0, discount)
    return memo[row, column]


@njit(cache=True)
def _kl_bound(p: float, budget: float) -> float:
    """The highest chance q with KL(p, q) <= budget (Garivier and Cappe 2011), by bisection."""
    p = min(max(p, 1e-12), 1.0 - 1e-12)
    least = p * math.log(p) + (1.0 - p) * math.log(1.0 - p) - budget
    low, high = p, min(1.0, p + math.sqrt(budget / 2.0))
    while high - low > 1e-4:
        q = (low + high) / 2.0
        low, high = (q, high) if p * math.log(q) + (1 - p) * math.log(1 - q) >= least else (low, q)
    return high


@njit(cache=True)
def _gamma(stream: np.ndarray, shape: float) -> float:
    """A Gamma(shape) number for shape >= 1 (Marsaglia and Tsang 2000)."""
    d = shape - 1.0 / 3.0
    while True:
        x = normal(stream)
        v = (1.0 + x / math.sqrt(9.0 * d)) ** 3
        u = 1.0 - uniform(stream)
        if v > 0.0 and (
            u < 1.0 - 0.0331 * x**4 or math.log(u) < x * x / 2.0 + d * (1.0 - v + math.log(v))
        ):
            return d * v
