"""Random numbers for compiled loops.

A stream is one uint64 in an array (SplitMix64). Handing numba a NumPy generator costs microseconds
a call, which is more than a whole learning step; an array costs nothing and is easy to checkpoint.
"""

import math
import zlib

import numpy as np
from numba import njit


def stream(seed: int, purpose: str) -> np.ndarray:
    """A stream that is independent of every other seed's and every other purpose's."""
    return np.random.SeedSequence([seed, zlib.crc32(purpose.encode())]).generate_state(1, np.uint64)


@njit(cache=True, inline="always")
def uniform(stream: np.ndarray) -> float:
    """A number in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@njit(cache=True, inline="always")
def below(stream: np.ndarray, count: int) -> int:
    """One of 0 .. count - 1."""
    return int(uniform(stream) * count)


@njit(cache=True)
def normal(stream: np.ndarray) -> float:
    """A standard normal number, by Leva's ratio of uniforms, which seldom needs a logarithm."""
    while True:
        u = 1.0 - uniform(stream)
        v = 1.7156 * (uniform(stream) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q < 0.27597 or (q <= 0.27846 and v * v <= -4.0 * u * u * math.log(u)):
            return v / u
