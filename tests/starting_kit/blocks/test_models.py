"""The blocks that look into a model or run it."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks import passes
from starting_kit.blocks.adversarial import virtual_adversarial
from starting_kit.blocks.layers import layer_output, past_layer, probe
from starting_kit.blocks.margins import boundary_distances
from starting_kit.blocks.samples import Examples
from starting_kit.blocks.weights import kernels, restoring
from tests.starting_kit.networks import (
    blobs,
    convolutional,
    dataset_of,
    dense,
    normal,
    residual,
    sequential,
)


def test_a_wider_model_gets_smaller_batches():
    def batch_size(filters):
        model = sequential([64, 64, 1], ("Conv2D", {"filters": filters, "kernel_size": 1}))
        return passes.batch_size(model)

    assert [batch_size(filters) for filters in (1, 512, 20_000)] == [2048, 16, 1]


def test_weights_and_statistics_come_back_after_an_exception():
    model = convolutional([4, 4, 1], 2)
    before = model.get_weights()
    with pytest.raises(KeyError), restoring(model):
        passes.loss_gradients(model, Examples(*blobs(6, [4, 4, 1], 2)), training=True)
        assert model.layers[1].moving_mean.numpy().any()
        model.set_weights([w + 1 for w in before])
        raise KeyError
    np.testing.assert_equal(model.get_weights(), before)


def test_a_model_cut_before_a_skip_connection_gives_the_same_logits():
    model, (inputs, labels) = residual([4, 4, 3], 2), blobs(5, [4, 4, 3], 2)
    tail, seen = past_layer(model, dataset_of(inputs, labels), 0)
    features, _ = seen.batch(5).get_single_element()
    np.testing.assert_allclose(tail(features), model(inputs), atol=1e-6)
    with pytest.raises(ValueError, match="cannot be cut after layer 1, because a connection skips"):
        past_layer(model, seen, 1)


def test_a_model_without_kernels_has_no_default_layer():
    with pytest.raises(ValueError, match="no convolution and no dense layer"):
        layer_output(sequential([3], ("ReLU", {})))


def test_a_step_of_the_boundary_distance_lands_on_a_linear_models_boundary():
    kernel, (inputs, labels) = normal(4, 5), blobs(10, [4], 5)
    model = dense(kernel)
    found = boundary_distances(model, Examples(inputs, labels), model.input)
    for x, y, distance in zip(inputs, labels, found, strict=True):
        rival = max(set(range(5)) - {y}, key=lambda j: x @ kernel[:, j])
        across = kernel[:, y] - kernel[:, rival]
        landed = x - distance * across / np.linalg.norm(across)
        assert landed @ across == pytest.approx(0, abs=1e-5)


def test_the_adversarial_step_is_straight_across_a_linear_boundary():
    kernel, inputs = normal(6, 2), normal(8, 6, seed=1) / 3
    steps = virtual_adversarial(dense(kernel), inputs, 0.5, np.random.default_rng(0)) - inputs
    across = kernel[:, 0] - kernel[:, 1]
    np.testing.assert_allclose(np.abs(steps @ across) / np.linalg.norm(across), 0.5, rtol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(steps, axis=1), 0.5, rtol=1e-5)


def test_rivals_that_are_tied_share_the_margins_gradient():
    model, examples = dense(np.eye(3)), Examples(np.float32([[3, 1, 1]]), np.array([0]))
    found = boundary_distances(model, examples, model.input)
    assert found == pytest.approx([2 / np.linalg.norm([1, -0.5, -0.5])])


def test_keras_programs_get_keras_objects():
    model, (inputs, labels) = convolutional([4, 4, 1], 2), blobs(6, [4, 4, 1], 2)
    assert kernels(model.layers[0])[0] is kernels(model)[0] is model.layers[0].kernel
    assert layer_output(model) is model.layers[0].output
    assert all(map(tf.is_tensor, passes.loss_gradients(model, Examples(inputs, labels))))
    named = probe(model, {"first": layer_output(model), "logits": model.output})
    assert isinstance(named, keras.Model)
    np.testing.assert_equal(passes.forward(named, inputs)["logits"], model(inputs).numpy())
