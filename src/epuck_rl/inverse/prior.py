"""What a reward map is believed to be like before the likelihood speaks, and the search for it."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import fft, optimize, special

from epuck_rl.inverse.grid import Grid

Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]
Progress = Callable[[int, int], None]

BEST, WORST = -0.3, -12.0
# As a share of the grid's longest side: how far a reward resembles its neighbours.
SMOOTHNESS = 0.07


class MapPrior:
    """Reward maps as a function of one standard normal number for each cell.

    They are smooth (a Matérn field, made by a cosine transform) and lie between WORST and BEST.
    Where nobody went, they are presumed poor: an obstacle may be there.
    """

    def __init__(self, grid: Grid, support: np.ndarray) -> None:
        self.shape = grid.shape
        extent = grid.high - grid.low
        waves = np.ix_(*(np.arange(n) * np.pi / e for n, e in zip(grid.shape, extent, strict=True)))
        bending = sum((SMOOTHNESS * extent.max() * wave) ** 2 for wave in waves)
        power = np.power(1 + bending, -1.5 - len(grid.shape) / 2)
        self.spectrum = np.sqrt(power / power.mean())
        self.mean = -5 * support / (support + 1)

    def rewards(self, noise: np.ndarray) -> np.ndarray:
        field = fft.idctn(self.spectrum * noise.reshape(self.shape), norm="ortho").ravel()
        return BEST + (WORST - BEST) * special.expit(self.mean + field)

    def pull_back(self, rewards: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient in the rewards, as a gradient in the noise that gave them."""
        slope = (rewards - BEST) * (WORST - rewards) / (WORST - BEST)
        waves = fft.dctn((gradient * slope).reshape(self.shape), norm="ortho")
        return (self.spectrum * waves).ravel()


def unreported(done: int, total: int) -> None:
    pass


def most_probable(
    likelihood: Likelihood, start: np.ndarray, iterations: int, progress: Progress = unreported
) -> np.ndarray:
    """The maximum of a log-likelihood under a standard normal prior, by L-BFGS."""
    calls = itertools.count(1)

    def loss(noise: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = likelihood(noise)
        progress(min(next(calls), iterations), iterations)
        return 0.5 * noise @ noise - value, noise - gradient

    options = {"maxfun": iterations, "maxiter": iterations, "ftol": 1e-5, "maxcor": 20}
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
