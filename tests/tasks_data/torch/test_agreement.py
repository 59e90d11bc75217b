"""A model computes the same in PyTorch as in Keras."""

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

from tasks_data.models.keras_names import ALLOWED_LAYERS
from tasks_data.models.layer_specs.kinds import full_name
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import torch_obstacles
from tasks_data.storage.layout import open_tasks
from tasks_data.tensorflow.model import build_model as build_in_keras
from tasks_data.tensorflow.model import load_model as load_in_keras
from tests.tasks_data.torch.comparison import (
    as_input,
    assert_close,
    assert_same_network,
    both_models,
    load_model,
    random_batch,
    to_keras,
    torch,
)
from tests.tasks_data.torch.configs import FAMILY_CONFIGS, VOCABULARY, config, layer
from tests.tasks_data.torch.strategies import ACTIVATIONS, graphs, single_layers

IMAGE = [5, 6, 4]
MASKED = layer("Embedding", input_dim=VOCABULARY, output_dim=3, mask_zero=True)
MEAN = layer("GlobalAveragePooling1D")
# The strategies draw these without checking. Any other obstacle fails a test.
_DRAWN_OBSTACLES = ("a single value", "leave the output empty", "output_padding does not fit")


def examples(count):
    return settings(max_examples=count, suppress_health_check=list(HealthCheck))


def compare_drawn(kind, count):
    compared = []

    @examples(count)
    @given(single_layers(kind), st.booleans())
    def compare(described, at_corners):
        obstacles = torch_obstacles(Architecture.model_validate(described))
        assume(not any(reason in text for text in obstacles for reason in _DRAWN_OBSTACLES))
        in_keras, model = assert_same_network(described, at_corners)
        assert model.specs[-1].kind == type(in_keras.layers[-1]).__name__
        compared.append(described)

    compare()
    assert len(compared) >= count


@pytest.mark.parametrize("kind", sorted(ALLOWED_LAYERS))
def test_every_allowed_layer_agrees(kind):
    compare_drawn(kind, 2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", sorted({full_name(kind) for kind in ALLOWED_LAYERS}))
def test_every_layer_agrees_over_its_arguments(kind):
    is_intricate = any(word in kind for word in ("Conv", "Pooling", "Normalization"))
    compare_drawn(kind, 30 if is_intricate and "Global" not in kind else 12)


@pytest.mark.parametrize("count", [4, pytest.param(50, marks=pytest.mark.slow)])
def test_random_graphs_agree_and_list_their_layers_as_keras_does(count):
    @examples(count)
    @given(graphs())
    def compare(described):
        in_keras, model = assert_same_network(described)
        entries = [described["model_config"][spec.index] for spec in model.specs]
        for entry, spec, theirs in zip(entries, model.specs, in_keras.layers[1:], strict=True):
            assert entry.get("name", theirs.name) == theirs.name
            assert spec.output_shape == theirs.output_shape[1:]

    compare()


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_activations_agree_at_their_corners(activation):
    assert_same_network(config(IMAGE, layer("Activation", activation=activation)), at_corners=True)


def conv(**arguments):
    return layer("Conv2D", **{"filters": 4, "kernel_size": 3, "padding": "same"} | arguments)


def pool(kind, size, strides):
    return layer(kind, pool_size=size, strides=strides, padding="same")


CASES = {
    "uneven padding": [conv(kernel_size=[2, 3], strides=[1, 2])],
    "dilation": [conv(kernel_size=2, dilation_rate=[3, 2])],
    "groups": [conv(groups=2)],
    "channels first": [conv(data_format="channels_first", activation="softmax")],
    "average at the edges": [pool("AveragePooling2D", [4, 3], [1, 2])],
    "maximum at the edges": [pool("MaxPooling2D", [2, 3], [1, 2])],
    "a stride beyond the window": [pool("AveragePooling2D", 2, [4, 3])],
    "a window beyond the volume": [
        layer("Reshape", target_shape=[5, 3, 2, 4]),
        pool("AveragePooling3D", 4, 2),
    ],
    "equal global maxima": [layer("GlobalMaxPooling2D")],
    "equal inputs of Maximum": [layer("ReLU", name="a"), layer("Maximum", inputs=["input", "a"])],
    "equal inputs of Minimum": [layer("ReLU", name="a"), layer("Minimum", inputs=["a", "input"])],
    "flattening": [conv(), layer("Flatten"), layer("Dense", units=2)],
    "transposed": [layer("Conv2DTranspose", filters=2, kernel_size=3, strides=2, padding="same")],
    "transposed with gaps": [layer("Conv2DTranspose", filters=2, kernel_size=2, strides=3)],
    "bilinear": [layer("UpSampling2D", size=[2, 3], interpolation="bilinear")],
    "a factor whose inverse rounds down": [layer("UpSampling2D", size=[41, 1])],
    "several axes": [layer("BatchNormalization", axis=[3, 1], epsilon=0.1, scale=False)],
    "axes out of order": [layer("LayerNormalization", axis=[3, 1], epsilon=0.1)],
    "groups without a scale": [layer("GroupNormalization", groups=2, scale=False)],
    "a frozen layer": [conv(trainable=False), layer("BatchNormalization", trainable=False)],
    "a policy": [conv(dtype={"class_name": "Policy", "config": {"name": "float32"}})],
    "numbers as in 2020": [conv(filters=2.0, kernel_size=[3.0, 3.0], use_bias=0.0)],
    "squeeze and excitation": [
        conv(name="features"),
        layer("GlobalAveragePooling2D"),
        layer("Dense", units=4, activation="sigmoid", name="gate"),
        layer("Multiply", inputs=["gate", "features"]),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_known_differences_between_the_frameworks_are_bridged(case):
    assert_same_network(config(IMAGE, *CASES[case]), at_corners=True)


ID_CASES = {
    "a mask reaches the mean": [MASKED, layer("Dense", units=2), layer("Dropout", rate=0.1), MEAN],
    "a convolution ends a mask": [MASKED, layer("Conv1D", filters=2, kernel_size=1), MEAN],
    "the maximum ignores a mask": [MASKED, layer("GlobalMaxPooling1D")],
    "a mask after a change of layout": [MASKED, layer("BatchNormalization"), MEAN],
    "a mask beside no mask": [
        MASKED | {"name": "a"},
        layer("Conv1D", filters=2, kernel_size=1, name="b"),
        layer("Concatenate", inputs=["b", "a"]),
        MEAN | {"keepdims": True},
    ],
    "two masks": [
        MASKED | {"name": "a"},
        layer("Rescaling", scale=-1, offset=VOCABULARY - 1, inputs=["input"]),
        MASKED | {"name": "b"},
        layer("Add", inputs=["a", "b"]),
        MEAN,
    ],
    "reshaped ids": [layer("Reshape", target_shape=[3, 3]), layer("ZeroPadding1D"), MASKED],
    "ids as numbers": [layer("Dense", units=2)],
    "normalized ids": [layer("BatchNormalization")],
}


@pytest.mark.parametrize("case", ID_CASES)
def test_token_ids_and_their_masks(case):
    assert_same_network(config([9], *ID_CASES[case], dtype="int32"))


@pytest.mark.parametrize("family", FAMILY_CONFIGS)
def test_every_family_agrees(family):
    assert_same_network(FAMILY_CONFIGS[family])


def test_the_models_of_2020_agree(shared):
    with open_tasks(shared / "sample_2020") as (task,):
        for files in task.models.values():
            model = load_model(files)
            batch = random_batch({"input_shape": model.input_shape})
            assert_close(model(as_input(model, batch)).detach(), load_in_keras(files)(batch))


def test_each_layer_gives_the_output_of_the_keras_layer():
    described = FAMILY_CONFIGS["resnet"]
    in_keras, model = both_models(described)
    batch = random_batch(described)
    outputs = type(in_keras)(in_keras.input, [each.output for each in in_keras.layers])(batch)
    assert len(outputs) == len(model.layers) + 1
    for position, expected in enumerate(outputs):
        found = model.run({0: as_input(model, batch)}, position).detach()
        assert_close(to_keras(found, model.layouts[position]), expected)


@pytest.mark.parametrize("trainable", [True, False])
def test_batch_normalization_trains_as_in_keras(trainable):
    described = config(IMAGE, layer("BatchNormalization", momentum=0.7, trainable=trainable))
    in_keras, model = both_models(described)
    batch = random_batch(described)
    assert_close(model.train()(as_input(model, batch)).detach(), in_keras(batch, training=True))
    for found, expected in zip(model.get_weights(), in_keras.get_weights(), strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize(
    "noise",
    [
        layer("Dropout", rate=0.3),
        layer("Dropout", rate=0.3, noise_shape=[None, 1, 6, None]),
        layer("SpatialDropout2D", rate=0.3),
        layer("SpatialDropout2D", rate=0.3, data_format="channels_first"),
        layer("AlphaDropout", rate=0.3),
        layer("GaussianDropout", rate=0.3),
        layer("GaussianNoise", stddev=0.3),
    ],
    ids=str,
)
def test_noise_in_training_is_distributed_as_in_keras(noise):
    def summary(values):
        is_shared = [np.ptp(values, axis).max() == 0 for axis in range(values.ndim)]
        return [values.mean(), values.std(), *is_shared]

    in_keras, model = both_models(config(IMAGE, noise | {"seed": 1}))
    batch = np.full((4000, *IMAGE), 2, np.float32)
    torch.manual_seed(0)
    found = summary(model.train()(as_input(model, batch)).numpy())
    assert found == pytest.approx(summary(in_keras(batch, training=True).numpy()), abs=0.05)


ODD_VALUES = st.sampled_from(
    [None, True, False, 0, 1, 2, -1, -2, 0.5, "", "same", "valid", [], [1], [2, 1], [[1, 0], 2]]
)


@pytest.mark.slow
@examples(120)
@given(st.sampled_from(sorted(ALLOWED_LAYERS)).flatmap(single_layers), st.data())
def test_an_odd_argument_is_an_obstacle_or_agrees_if_keras_takes_it(described, data):
    last = described["model_config"][-1]
    keys = sorted(last.keys() - {"layer_name", "inputs", "strides", "kernel_size"})
    if keys:
        last[data.draw(st.sampled_from(keys))] = data.draw(ODD_VALUES)
    try:
        built = Architecture.model_validate(described)
        build_in_keras(built)(random_batch(described))
    except Exception:  # noqa: BLE001
        reject()
    assume(not torch_obstacles(built))
    assert_same_network(described)
