"""The spectrum, optimization variance and k-variance against closed forms."""

import numpy as np
import ot
import pytest
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks import fourier
from starting_kit.blocks.samples import sample, several_samples
from starting_kit.measures import k_variance_margin, optimization_variance, spectrum
from tests.starting_kit.networks import blobs, dataset_of, dense, normal, softmax

ORIGINS = np.zeros((4, 1), np.float32)


def model_of(function):
    inputs = keras.Input([1])
    return keras.Model(inputs, keras.layers.Activation(function)(inputs))


def wave(x, cycles):
    """Whole cycles over 128 points from -0.5 to 0.5, with equal values at both ends."""
    return tf.cos(2 * np.pi * cycles * 127 / 128 * x)


def test_a_wave_has_all_its_energy_at_its_frequency():
    model = model_of(lambda x: 3 * wave(x, 7))
    curves = fourier.logits_along_lines(model, ORIGINS, 128, 0.5, np.random.default_rng(0))
    expected = np.where(np.arange(65) == 7, (3 * 128 / 2) ** 2, 0)
    np.testing.assert_allclose(fourier.energies(curves), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("offset", "slope"), [(0, 0), (50, 0), (0, 20)])
def test_spectrum_is_the_share_of_the_fast_wave_whatever_line_is_added(offset, slope):
    def logit(x):
        slow, fast = (tf.sin(2 * np.pi * cycles * x) for cycles in (2, 12))
        return 2 * slow + fast + offset + slope * x

    value = spectrum.complexity(model_of(logit), dataset_of(ORIGINS, [0] * 4))
    assert value == pytest.approx(1 / (1 + 2**2), abs=3e-3)


def test_a_linear_model_has_no_high_frequencies():
    assert spectrum.complexity(dense(normal(5, 3)), dataset_of(*blobs(9, [5], 3))) == 0


def test_optimization_variance_of_softmax_regression():
    inputs, labels = blobs(30, [4], 3)
    kernel, dataset, rng = normal(4, 3), dataset_of(inputs, labels), np.random.default_rng(0)
    sample(dataset, 1000, rng)
    logits = []
    for x, y in several_samples(dataset, 10, 8, rng):
        errors = (softmax(x @ kernel) - np.eye(3)[y]) / 8
        logits.append(inputs @ (kernel - 0.1 * x.T @ errors) - 0.1 * errors.sum(axis=0))
    ratios = [np.sum((f - f.mean(axis=0)) ** 2) / np.sum(f**2) for f in np.swapaxes(logits, 0, 1)]
    value = optimization_variance.complexity(
        dense(kernel), dataset, batch_size=8, learning_rate=0.1
    )
    assert value == pytest.approx(np.mean(ratios), rel=1e-3)


def test_wasserstein_agrees_with_optimal_transport_far_from_the_origin():
    a, b = normal(12, 5) + 1000, normal(12, 5, seed=1) + 1000
    expected = ot.emd2([], [], ot.dist(a.astype(float), b.astype(float), metric="euclidean"))
    assert k_variance_margin.wasserstein(a, b) == pytest.approx(expected, rel=1e-4)


def test_k_variance_weighs_each_class_by_its_frequency():
    # A class's points are equally far apart, by 5 and by 2, so every split gives that distance.
    corners = np.eye(6) / np.sqrt(2)
    inputs, labels = np.concatenate([5 * corners[:4], 2 * corners[4:]]), [0, 0, 0, 0, 1, 1]
    boundary = np.array([1, 2, 3, 4, -5, -6])
    model = dense(np.eye(6), np.stack([boundary, np.zeros(6)], axis=1))
    margin = np.median(np.abs(inputs @ boundary)) / np.linalg.norm(boundary)
    value = k_variance_margin.complexity(model, dataset_of(inputs, labels))
    assert value == pytest.approx(-margin / (4 / 6 * 5 + 2 / 6 * 2), rel=1e-5)
