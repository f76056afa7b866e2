"""A fully connected network of rectified linear units, its gradient, and Adam.

`sizes` holds the width of each layer, from the input to the output. All weights lie in one flat
float32 array: for each layer a matrix with one row per unit, then its biases. A batch has one
column per example, so that a layer's activity is a block of whole rows.
"""

import itertools

import numpy as np
from numba import njit

ZERO = np.float32(0)
# Smaller moments count as zero. Left to decay, they become subnormal, which is 100 times slower.
TINY = np.float32(1e-30)


def initial_weights(sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Uniform within 1 / sqrt(a unit's inputs)."""
    layers = [
        random.uniform(-1, 1, units * (inputs + 1)) / np.sqrt(inputs)
        for inputs, units in itertools.pairwise(sizes)
    ]
    return np.concatenate(layers).astype(np.float32)


@njit(cache=True)
def forward(weights: np.ndarray, sizes: np.ndarray, activity: np.ndarray) -> np.ndarray:
    """Fill `activity` from its first rows, the input, and return its last rows, the output."""
    at = row = 0
    for layer in range(1, len(sizes)):
        inputs, units = sizes[layer - 1], sizes[layer]
        below = activity[row : row + inputs]
        row += inputs
        above = activity[row : row + units]
        _multiply(weights[at : at + units * inputs].reshape(units, inputs), below, above)
        at += units * inputs
        floor = ZERO if layer < len(sizes) - 1 else np.float32(-np.inf)
        for unit in range(units):
            bias = weights[at + unit]
            for example in range(above.shape[1]):
                total = above[unit, example] + bias
                above[unit, example] = floor if total < floor else total
        at += units
    return activity[row:]


@njit(cache=True, fastmath=True)
def backward(
    weights: np.ndarray,
    sizes: np.ndarray,
    activity: np.ndarray,
    error: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill `gradient`, given the loss's derivative by each output in `error`, which is used up.

    Most units of a trained Q-network are silent over a whole batch. Their rows of the gradient
    are zero, so they are left out of the products.
    """
    end, row = len(weights), len(activity) - sizes[-1]
    for layer in range(len(sizes) - 1, 0, -1):
        inputs, units = sizes[layer - 1], sizes[layer]
        biases = end - units
        end = biases - units * inputs
        row -= inputs
        below = activity[row : row + inputs]
        matrix = weights[end:biases].reshape(units, inputs)
        slopes = gradient[end:biases].reshape(units, inputs)

        active = np.empty(units, np.int64)
        count = 0
        for unit in range(units):
            total = size = ZERO
            for example in range(error.shape[1]):
                total += error[unit, example]
                size += abs(error[unit, example])
            gradient[biases + unit] = total
            if size > 0:
                _copy(error[unit], error[count])
                active[count] = unit
                count += 1
        error = error[:count]

        rows = np.dot(error, below.T)
        slopes.fill(0)
        for k in range(count):
            _copy(rows[k], slopes[active[k]])
            _copy(matrix[active[k]], rows[k])
        if layer > 1:
            error = np.dot(rows.T, error)
            for unit in range(inputs):
                for example in range(error.shape[1]):
                    error[unit, example] *= np.float32(below[unit, example] > 0)


@njit(cache=True, fastmath=True)
def _multiply(matrix: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    if len(matrix) > 4 or below.shape[1] == 1:
        np.dot(matrix, below, above)
        return
    # For a few outputs BLAS spends longer on rearranging the batch than on the product.
    above.fill(0)
    for unit in range(len(matrix)):
        for source in range(len(below)):
            weight = matrix[unit, source]
            for example in range(below.shape[1]):
                above[unit, example] += weight * below[source, example]


@njit(cache=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Several times faster than numba's slice assignment, to run and to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@njit(cache=True, fastmath=True, error_model="numpy")
def adam(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    step: int,
    rate: float,
    max_norm: float,
) -> None:
    """Step number `step`, from 1, of Adam (Kingma and Ba 2015), with the gradient's norm capped."""
    squares = TINY
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    scale = np.float32(min(1.0, max_norm / np.sqrt(squares)))
    unbias = np.sqrt(1 - 0.999**step)
    size, epsilon = np.float32(rate * unbias / (1 - 0.9**step)), np.float32(1e-8 * unbias)
    means, variances = moments[0], moments[1]
    for i in range(len(weights)):
        slope = gradient[i] * scale
        mean = np.float32(0.9) * means[i] + np.float32(0.1) * slope
        variance = np.float32(0.999) * variances[i] + np.float32(0.001) * slope * slope
        means[i] = mean if abs(mean) > TINY else ZERO
        variances[i] = variance if variance > TINY else ZERO
        weights[i] -= size * mean / (np.sqrt(variance) + epsilon)
