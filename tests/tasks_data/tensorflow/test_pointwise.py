"""Strided convolutions with a kernel of size 1, whose gradient can corrupt memory in oneDNN."""

import numpy as np
import pytest
import tf_keras as keras

from tasks_data.models.model_config import Architecture
from tasks_data.runtime.frameworks import Framework
from tasks_data.tensorflow.model import build_model
from tests.support.bench import open_bench
from tests.support.tasks import write_model

LAYERS = [
    {"layer_name": "Conv2D", "filters": 3, "strides": [2, 3], "activation": "tanh"},
    {"layer_name": "Conv2D", "filters": 3, "strides": 2, "padding": "same"},
    {"layer_name": "Conv2D", "filters": 3, "strides": 2, "data_format": "channels_first"},
    {"layer_name": "SeparableConv2D", "filters": 3, "strides": 2},
    {"layer_name": "DepthwiseConv2D", "depth_multiplier": 2, "strides": 3},
    {"layer_name": "Conv2DTranspose", "filters": 3, "strides": [3, 2]},
    {"layer_name": "Conv2DTranspose", "filters": 3, "strides": 3, "output_padding": [0, 1]},
]
GRADIENTS = {
    Framework.TENSORFLOW: """
        x = tf.random.normal([16, 31, 31, 1])
        for _ in range(5):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(model(x, tape=tape) ** 2)
            tape.gradient(loss, [x, *model.weights])
    """,
    Framework.TORCH: """
        x = torch.randn(16, 31, 31, 1).permute(0, 3, 1, 2).requires_grad_()
        for _ in range(5):
            model(x).square().sum().backward()
    """,
}


def build(layers, shape):
    layers = [layer | {"kernel_size": 1} for layer in layers]
    config = {"input_shape": shape, "model_config": layers}
    return layers, build_model(Architecture.model_validate(config))


@pytest.mark.parametrize("layer", LAYERS)
def test_it_has_the_settings_and_values_of_kerass_own_layer(layer):
    _, model = build([layer], [7, 8, 9])
    rng, (ours,) = np.random.default_rng(0), model.layers
    ours.set_weights([rng.normal(size=weight.shape) for weight in ours.weights])
    plain = getattr(keras.layers, layer["layer_name"]).from_config(ours.get_config())
    plain.build((None, 7, 8, 9))
    plain.set_weights(ours.get_weights())
    x = rng.normal(size=(2, 7, 8, 9)).astype(np.float32)
    assert ours.strides == tuple(np.broadcast_to(layer["strides"], 2))
    assert model.output_shape[1:] == plain(x).shape[1:]
    np.testing.assert_allclose(model(x), plain(x), atol=1e-5)


@pytest.mark.parametrize("layer", LAYERS)
def test_pytorch_computes_the_same(layer):
    from tests.tasks_data.torch.comparison import assert_same_network

    assert_same_network({"input_shape": [7, 8, 9], "model_config": [layer | {"kernel_size": 1}]})


@pytest.mark.slow
@pytest.mark.parametrize("framework", Framework)
def test_its_gradient_does_not_crash(framework, tmp_path):
    kinds = [{"layer_name": name, "filters": 4} for name in ("Conv2D", "Conv2DTranspose")]
    depthwise = {"layer_name": "DepthwiseConv2D", "depth_multiplier": 4}
    with open_bench(tmp_path, framework) as bench:
        for index, first in enumerate((*kinds, depthwise)):
            layers, model = build([each | {"strides": 2} for each in (first, *kinds)], [31, 31, 1])
            weights = [layer.get_weights() for layer in model.layers]
            write_model(tmp_path / str(index), [31, 31, 1], layers, weights)
            bench.assert_passes(GRADIENTS[framework], str(index))
