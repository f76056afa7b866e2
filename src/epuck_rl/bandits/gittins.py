"""Gittins indices of win-or-lose arms whose chance is believed to be Beta(a, b).

An arm's index is the sure reward per pull at which one would as soon retire as go on pulling.
"""

import math

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True)
def gittins_index(a: float, b: float, discount: float) -> float:
    """The exact index (Gittins 1979), to about 1e-5.

    For a given sure reward, backward induction finds when best to stop. That rule's reward per
    unit of discounted time is a better guess at the index, and a few such rounds converge.
    """
    horizon = int(4.0 / (1.0 - discount)) + 10
    gain, time = np.empty(horizon + 1), np.empty(horizon + 1)
    index = (a + 1.0) / (a + b + 1.0)
    while True:
        for wins in range(horizon + 1):  # this far ahead, the chance is as good as known
            gain[wins] = max((a + wins) / (a + b + horizon) - index, 0.0) / (1.0 - discount)
            time[wins] = (gain[wins] > 0.0) / (1.0 - discount)
        for pulls in range(horizon - 1, 0, -1):
            share = 1.0 / (a + b + pulls)
            for wins in range(pulls + 1):
                p = (a + wins) * share
                more = p - index + discount * (p * gain[wins + 1] + (1.0 - p) * gain[wins])
                longer = 1.0 + discount * (p * time[wins + 1] + (1.0 - p) * time[wins])
                gain[wins], time[wins] = max(more, 0.0), longer * (more > 0.0)
        p = a / (a + b)  # the first pull is always made
        more = p - index + discount * (p * gain[1] + (1.0 - p) * gain[0])
        step = more / (1.0 + discount * (p * time[1] + (1.0 - p) * time[0]))
        index += step
        if abs(step) < 1e-5:
            return index


@njit(cache=True)
def optimistic_index(a: float, b: float, discount: float) -> float:
    """The index if one pull revealed the arm's chance R (Gutin and Farias 2016).

    It solves x = E[R] + discount * E[max(x - R, 0)], here by Newton's method.
    """
    mean = a / (a + b)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    x = min(mean + 1.5 * math.sqrt(mean * (1.0 - mean) / (a + b + 1.0)), (1.0 + mean) / 2)
    for _ in range(50):
        front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)
        above = front * _beta_fraction(b, a, 1.0 - x) / b  # P(R > x)
        before = x
        x = mean + discount * front / (a + b) / (1.0 - discount + discount * above)
        if abs(x - before) < 1e-5 or x >= 1.0:
            break
    return x


@njit(cache=True)
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22).

    SciPy's own cannot be called from cached compiled code.
    """
    c, d = 1.0, 1.0 / (1.0 - (a + b) * x / (a + 1.0))
    value = d
    for m in range(1, 10_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            c, d = 1.0 + term / c, 1.0 / (1.0 + term * d)
            value *= c * d
        if abs(c * d - 1.0) < 1e-7:
            break
    return value
