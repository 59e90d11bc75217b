"""The first place's measures against scikit-learn, loops and closed forms."""

import itertools
from functools import reduce

import numpy as np
import pytest
from scipy.stats import trim_mean
from sklearn.metrics import davies_bouldin_score

from starting_kit.measures import (
    augment_margin,
    davies_bouldin,
    dbi_mixup,
    label_mixup,
    mixup_margin,
)
from tests.starting_kit.networks import blobs, convolutional, dataset_of, dense, normal, text


def same_class_midpoints(points, labels):
    pairs = [
        p for p in itertools.combinations(range(len(labels)), 2) if len(set(labels[[*p]])) == 1
    ]
    return np.array([(points[i] + points[j]) / 2 for i, j in pairs]), labels[[i for i, _ in pairs]]


def mixup_error(points, labels, classify):
    mixed, truth = same_class_midpoints(points, labels)
    is_wrong = classify(mixed).argmax(axis=1) != truth
    return np.mean([is_wrong[truth == label].mean() for label in set(truth)])


def linear_margin(features, labels, kernel):
    """Minus the mean signed distance to the plane between two classes, over the spread."""
    normal_vector = kernel[:, 0] - kernel[:, 1]
    distances = (1 - 2 * labels) * (features @ normal_vector) / np.linalg.norm(normal_vector)
    return -distances.mean() / np.sqrt(trim_mean(features.var(axis=0), 0.05))


def test_davies_bouldin_is_scikit_learns_score_of_the_pooled_first_convolution():
    inputs, labels = blobs(31, [8, 8, 3], 4)
    model = convolutional([8, 8, 3], 4)
    pooled = model.layers[0](inputs).numpy().reshape(31, 2, 4, 2, 4, 4).max(axis=(2, 4))
    assert davies_bouldin.complexity(model, dataset_of(inputs, labels)) == pytest.approx(
        davies_bouldin_score(pooled.reshape(31, -1), labels), rel=1e-5
    )


@pytest.mark.parametrize("layer", [None, 1])
def test_davies_bouldin_takes_a_dense_layer_as_it_is(layer):
    inputs, labels = blobs(20, [5], 3)
    first, second = normal(5, 6), normal(6, 3)
    features = inputs @ first @ second if layer else inputs @ first
    value = davies_bouldin.complexity(dense(first, second), dataset_of(inputs, labels), layer=layer)
    assert value == pytest.approx(davies_bouldin_score(features, labels), rel=1e-5)


def test_label_mixup_weighs_classes_equally_at_the_input_or_a_layer():
    inputs, labels = normal(18, 4), np.repeat([0, 1, 2], [9, 6, 3])
    first, second = 3 * normal(4, 8, seed=1), normal(8, 3, seed=2)
    model, dataset = dense(first, second, activation="tanh"), dataset_of(inputs, labels)
    at_input = mixup_error(inputs, labels, lambda x: np.tanh(x @ first) @ second)
    at_layer = mixup_error(np.tanh(inputs @ first), labels, lambda a: a @ second)
    assert at_input != at_layer
    assert label_mixup.complexity(model, dataset, groups=1) == pytest.approx(at_input)
    assert label_mixup.complexity(model, dataset, groups=1, layer=0) == pytest.approx(at_layer)
    assert dbi_mixup.complexity(model, dataset) == pytest.approx(
        at_input * davies_bouldin_score(np.tanh(inputs @ first), labels), rel=1e-5
    )


def test_label_mixup_mixes_the_vectors_of_tokens_and_not_their_ids():
    ids, labels = np.random.default_rng(0).integers(20, size=(20, 5)), np.arange(20) % 2
    model = text(5, 20, 2)
    embedding, *rest = model.layers
    expected = mixup_error(
        embedding(ids).numpy(), labels, lambda x: reduce(lambda y, layer: layer(y), rest, x).numpy()
    )
    assert label_mixup.complexity(model, dataset_of(ids, labels), groups=1) == pytest.approx(
        expected
    )


def test_mixup_says_when_no_class_has_two_examples():
    with pytest.raises(ValueError, match="two examples of one class"):
        label_mixup.complexity(dense(np.eye(2)), dataset_of(np.eye(2), [0, 1]))


def test_mixup_margin_of_a_linear_model():
    inputs, labels = blobs(14, [5], 2)
    first, second = normal(5, 40), normal(40, 2, seed=1)
    mixed, truth = same_class_midpoints(inputs, labels)
    value = mixup_margin.complexity(dense(first, second), dataset_of(inputs, labels))
    assert value == pytest.approx(linear_margin(mixed @ first, truth, second), rel=1e-4)


def test_augment_margin_of_a_linear_model_on_images_that_only_brightness_changes():
    shades, labels = blobs(14, [1, 1, 1], 2)
    inputs = np.tile(shades, (1, 3, 3, 1))
    first, second = normal(9, 40), normal(40, 2, seed=1)
    model = dense(first, second, shape=[3, 3, 1])
    value = augment_margin.complexity(model, dataset_of(inputs, labels), brightness=(0.3, 0.3))
    features = (inputs + 0.3).reshape(14, 9) @ first
    assert value == pytest.approx(linear_margin(features, labels, second), rel=1e-4)
