import itertools

import numpy as np
import pytest

from epuck_rl.learning import network


def plain_forward(weights, sizes, activity):
    """The same network in double precision, in the way a textbook writes it."""
    for layer, (inputs, units) in enumerate(itertools.pairwise(sizes)):
        matrix, biases, weights = np.split(weights, [units * inputs, units * (inputs + 1)])
        activity = matrix.reshape(units, inputs) @ (activity.clip(0) if layer else activity)
        activity += biases[:, None]
    return activity


@pytest.mark.parametrize("batch", [1, 9])
@pytest.mark.parametrize("sizes", [(3, 2), (4, 7, 2), (5, 12, 3, 10, 6)])
def test_gradients_agree_with_finite_differences(sizes, batch):
    random, sizes = np.random.default_rng(batch), np.array(sizes)
    weights = 2 * network.initial_weights(sizes, random)
    activity = random.normal(size=(sizes.sum(), batch)).astype(np.float32)
    inputs, wanted = activity[: sizes[0]].astype(float), random.normal(size=(sizes[-1], batch))

    def loss(weights):
        return np.square(plain_forward(weights, sizes, inputs) - wanted).sum() / 2

    output = network.forward(weights, sizes, activity)
    assert output == pytest.approx(plain_forward(weights, sizes, inputs), abs=1e-5)
    gradient = np.full_like(weights, np.nan)
    network.backward(weights, sizes, activity, (output - wanted).astype(np.float32), gradient)
    nudges = 1e-6 * np.eye(len(weights))
    differences = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    assert np.count_nonzero(differences) >= 8
    assert gradient == pytest.approx(differences, rel=1e-4, abs=1e-5)


def test_a_layer_that_is_all_silent_passes_no_gradient():
    sizes = np.array([2, 3, 3, 1])
    weights = np.full(25, -1, np.float32)
    activity, gradient = np.ones((9, 4), np.float32), np.full(25, np.nan, np.float32)
    network.forward(weights, sizes, activity)
    network.backward(weights, sizes, activity, np.ones((1, 4), np.float32), gradient)
    assert gradient.tolist() == [0] * 24 + [4]


def test_adam_follows_the_published_algorithm_with_a_capped_gradient():
    random = np.random.default_rng(0)
    weights, moments = np.zeros(5, np.float32), np.zeros((2, 5), np.float32)
    expected, mean, variance = np.zeros((3, 5))
    for step in range(1, 30):
        gradient = random.normal(size=5).astype(np.float32)
        network.adam(weights, gradient, moments, step, 0.01, 2.0)
        gradient *= min(1, 2 / np.linalg.norm(gradient))
        mean, variance = 0.9 * mean + 0.1 * gradient, 0.999 * variance + 0.001 * gradient**2
        expected -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8)
    assert weights == pytest.approx(expected, abs=1e-6)
