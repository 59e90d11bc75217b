"""The baselines against closed forms."""

import itertools
import math

import numpy as np
import pytest

from starting_kit.measures import (
    distance_from_init,
    jacobian_norm,
    parameter_count,
    path_norm,
    sharpness,
    spectral_norm_margin,
    vc_dimension,
    weight_norm,
)
from tests.starting_kit.networks import blobs, convolutional, dataset_of, dense, normal, sequential


def test_weight_norm_leaves_out_batch_normalizations_statistics():
    model = sequential([2], ("BatchNormalization", {}))
    model.set_weights([np.float32(w) for w in ([1, 2], [3, 4], [9, 9], [9, 9])])
    assert weight_norm.complexity(model, None) == 30


def test_distance_from_init_is_squared_and_needs_initial_weights():
    model = dense([[3, 4]])
    with pytest.raises(ValueError, match="needs initial weights"):
        distance_from_init.complexity(model, None)
    object.__setattr__(model, "initial_weights", [np.float32([[1, 1]]), np.float32([0, 2])])
    assert distance_from_init.complexity(model, None) == 4 + 9 + 4


def test_parameters_include_biases_and_the_vc_bound_only_kernels():
    model = convolutional([6, 6, 3], 2)
    in_kernels = 3 * 3 * 3 * 4 + 6 * 6 * 4 * 2
    assert parameter_count.complexity(model, None) == in_kernels + 4 + 2 * 4 + 2
    assert vc_dimension.complexity(model, None) == pytest.approx(
        2 + 4 * math.log(22 * 2 * 36) * in_kernels
    )


@pytest.mark.parametrize(("classes", "directions", "error"), [(3, 10, 1e-5), (102, 30, 0.1)])
def test_a_linear_models_jacobians_are_products_of_its_kernels(classes, directions, error):
    first, second = normal(20, 30), normal(30, classes, seed=1)
    dataset = dataset_of(*blobs(7, [20], 3))
    value = jacobian_norm.complexity(dense(first, second), dataset, directions=directions)
    expected = (np.square(first @ second).mean() + np.square(second).mean()) / 2
    assert value == pytest.approx(expected, rel=error)


def test_sharpness_finds_where_a_linear_model_loses_a_tenth_of_its_examples():
    # At worst the margin a - b becomes (1 - m) a - (1 + m) b, which is 0 at m = (a - b) / (a + b).
    breaking_points = np.linspace(0.05, 0.5, 25)
    inputs = np.stack([1 + breaking_points, 1 - breaking_points], axis=1)
    value = sharpness.complexity(dense(np.eye(2)), dataset_of(inputs, [0] * 25))
    assert value == pytest.approx(breaking_points[2] ** -2, rel=0.02)


def test_spectral_norm_margin_of_diagonal_kernels():
    model = dense(np.diag([2, 1]), np.diag([3, 3]))
    inputs = np.stack([np.arange(1, 12), np.zeros(11)], axis=1)  # margins of 6, 12, ..., 66
    value = spectral_norm_margin.complexity(model, dataset_of(inputs, [0] * 11))
    assert value == pytest.approx(4 * 9 * (5 / 4 + 2) / 12**2)
    assert spectral_norm_margin.complexity(model, dataset_of(inputs, [1] * 11)) > 1e6 * value


def test_path_norm_sums_over_every_path():
    first, second = normal(3, 4), normal(4, 2, seed=1)
    paths = itertools.product(range(3), range(4), range(2))
    expected = sum((first[i, j] * second[j, k]) ** 2 for i, j, k in paths)
    model = dense(first, second, activation="relu")
    assert path_norm.complexity(model, None) == pytest.approx(expected, rel=1e-5)


def test_path_norm_has_a_path_from_every_token():
    model = sequential([2], ("Embedding", {"input_dim": 3, "output_dim": 1}), ("Flatten", {}))
    model.set_weights([np.float32([[1], [2], [-3]])])
    assert path_norm.complexity(model, None) == 2 * (1 + 4 + 9)


def test_path_norm_takes_batch_normalization_as_the_weights_that_it_applies():
    model = sequential([1], ("BatchNormalization", {"epsilon": 0.5}))
    gamma, beta, mean, variance = 3, -2, 5, 3.5
    model.set_weights([np.float32([w]) for w in (gamma, beta, mean, variance)])
    slope = gamma / 2
    assert path_norm.complexity(model, None) == pytest.approx(
        slope**2 + (slope * mean) ** 2 + beta**2
    )
