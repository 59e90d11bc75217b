"""What keeps PyTorch from matching a config is named without any framework."""

import json
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tasks_data.models.keras_names import ALLOWED_LAYERS, ATTENTION_LAYERS, MERGING_LAYERS
from tasks_data.models.layer_specs.kinds import ARGUMENT_TYPES
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import task_obstacles, torch_obstacles
from tasks_data.training.families import FAMILIES
from tests.tasks_data.torch.configs import architecture, config, family_config, layer

IMAGE = [6, 6, 4]
CONV = layer("Conv2D", filters=4, kernel_size=3)
DENSE = layer("Dense", units=2)
MASKED = layer("Embedding", input_dim=5, output_dim=4, mask_zero=True)


@pytest.mark.parametrize("batch_norm", [None, False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_no_family_has_an_obstacle(family, batch_norm):
    described = family_config(family, batch_norm=batch_norm)
    assert torch_obstacles(Architecture.model_validate(described)) == []


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (DENSE | {"dtype": "mixed_float16"}, 'PyTorch cannot match dtype = "mixed_float16"'),
        (DENSE | {"activation": "PReLU"}, 'PyTorch cannot match activation = "PReLU"'),
        (DENSE | {"colour": [1]}, "PyTorch cannot match colour = [1]"),
        (DENSE | {"units": "2"}, 'PyTorch cannot match units = "2"'),
        (layer("Dense"), "it lacks the argument units"),
        (layer("BatchNormalization", renorm=True), "PyTorch cannot match renorm = true"),
        (layer("BatchNormalization", virtual_batch_size=2), "virtual_batch_size = 2"),
        (layer("BatchNormalization", epsilon=0), "epsilon = 0"),
        (layer("UpSampling2D", interpolation="bicubic"), 'interpolation = "bicubic"'),
        (layer("Softmax", axis=0), "its axis must name different axes"),
        (layer("GroupNormalization"), "its groups must divide its 4 channels"),
        (layer("Reshape", target_shape=[5, -1]), "its target_shape does not fit"),
        (layer("Conv1D", filters=1, kernel_size=1), "needs an input of 2 axes"),
        (CONV | {"kernel_size": 7}, "its arguments leave the output empty"),
        (CONV | {"kernel_size": [3, 3, 3]}, "kernel_size = [3, 3, 3]"),
        (CONV | {"groups": 3}, "its groups must divide"),
        (CONV | {"strides": 2, "dilation_rate": 2}, "cannot both be above 1"),
    ],
)
def test_an_obstacle_names_the_place_the_kind_and_the_argument(entry, reason):
    (obstacle,) = torch_obstacles(architecture(IMAGE, layer("ReLU"), entry, DENSE))
    assert obstacle.startswith(f"model_config[1] ({entry['layer_name']}): ")
    assert reason in obstacle


def test_every_argument_of_every_layer_is_told():
    first, last = CONV | {"dtype": "float64", "padding": "full"}, DENSE | {"dtype": "float16"}
    assert torch_obstacles(architecture(IMAGE, first, layer("Flatten"), last)) == [
        'model_config[0] (Conv2D): PyTorch cannot match dtype = "float64".',
        'model_config[0] (Conv2D): PyTorch cannot match padding = "full".',
        'model_config[2] (Dense): PyTorch cannot match dtype = "float16".',
    ]


@pytest.mark.parametrize(
    "rest",
    [
        [layer("Softmax")],
        [layer("Activation", activation="Softmax")],
        [layer("GroupNormalization", groups=2)],
        [layer("Concatenate", axis=1, inputs=["a", "a"]), layer("GlobalAveragePooling1D")],
    ],
)
def test_a_mask_is_an_obstacle_where_its_use_is_not_matched(rest):
    (obstacle,) = torch_obstacles(architecture([4], MASKED | {"name": "a"}, *rest, dtype="int32"))
    assert "mask_zero" in obstacle
    unmasked = MASKED | {"name": "a", "mask_zero": False}
    assert torch_obstacles(architecture([4], unmasked, *rest, dtype="int32")) == []


@pytest.mark.parametrize(
    "entry", [layer("LayerNormalization"), layer("GroupNormalization", groups=1)]
)
def test_normalizing_a_single_value_is_an_obstacle(entry):
    assert "a single value" in torch_obstacles(architecture([1], entry))[0]
    assert torch_obstacles(architecture([2], entry)) == []


def test_arithmetic_on_token_ids_is_an_obstacle():
    (obstacle,) = torch_obstacles(architecture([4], layer("ReLU"), dtype="int32"))
    assert "on integers" in obstacle


def test_text_from_a_config_is_short_and_printable():
    entry = DENSE | {"\x1b[2J\n" + "k" * 9999: "\x1b" * 9999}
    (obstacle,) = torch_obstacles(architecture([4], entry))
    assert obstacle.isprintable()
    assert len(obstacle) < 250


def test_huge_numbers_take_no_memory_and_long_graphs_no_stack():
    huge = [layer("UpSampling2D", size=10**9)] * 50
    long = [layer("ReLU", inputs=["input"]), *[layer("ReLU")] * 3000]
    tracemalloc.start()
    try:
        assert "too large" in torch_obstacles(architecture(IMAGE, *huge))[0]
        assert "too large" in torch_obstacles(architecture([10**400], DENSE))[0]
        assert torch_obstacles(architecture([10**5], DENSE | {"units": 10**6})) == []
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
    assert torch_obstacles(architecture(IMAGE, *long)) == []


_SCALARS = (
    st.integers(-3, 4)
    | st.sampled_from(
        [None, True, 2**31 - 1, 10**400, "same", "causal", "channels_first", "\ud800"]
    )
    | st.floats()
)
_OBJECTS = st.fixed_dictionaries(
    {"class_name": st.sampled_from(["ReLU", "Softmax", "PReLU", "Policy", "relu"])},
    optional={"config": st.dictionaries(st.sampled_from(["axis", "name", "threshold"]), _SCALARS)},
)
_VALUES = st.integers(1, 3) | st.recursive(_SCALARS, st.lists, max_leaves=4) | _OBJECTS


@st.composite
def any_layers(draw):
    kind = draw(st.sampled_from(sorted(ALLOWED_LAYERS)))
    fields = {k: v for k, v in ARGUMENT_TYPES[kind].model_fields.items() if k != "kind"}
    keys = [key for key, field in fields.items() if field.is_required()]
    keys += draw(st.lists(st.sampled_from([*fields, "kind"]), max_size=2))
    inputs = {"inputs": ["input", "input"]} if kind in MERGING_LAYERS | ATTENTION_LAYERS else {}
    return layer(kind, **{key: draw(_VALUES) for key in keys}, **inputs)


@pytest.mark.parametrize("count", [100, pytest.param(600, marks=pytest.mark.slow)])
def test_no_valid_config_makes_it_raise(count):
    outcomes = set()

    @settings(max_examples=count)
    @given(st.lists(st.integers(1, 5), min_size=1, max_size=4), any_layers())
    def check(shape, entry):
        try:
            built = architecture(shape, entry)
        except ValidationError:
            reject()
        obstacles = torch_obstacles(built)
        outcomes.add(bool(obstacles))
        for obstacle in obstacles:
            assert obstacle.startswith(f"model_config[0] ({entry['layer_name']}): ")
            assert obstacle.isprintable()

    check()
    assert outcomes == {True, False}


def test_a_task_tells_equal_obstacles_once_and_skips_what_it_cannot_read(tmp_path):
    half, odd = config([4], DENSE | {"dtype": "float16"}), config([4], DENSE | {"odd": 1})
    texts = [*map(json.dumps, (config([4], DENSE), half, odd, half, half)), "{"]
    configs = {f"model_{index}": tmp_path / f"{index}.json" for index in range(len(texts) + 1)}
    for path, text in zip(configs.values(), texts, strict=False):
        path.write_text(text)
    assert task_obstacles(configs) == [
        'model_1 and 2 more: model_config[0] (Dense): PyTorch cannot match dtype = "float16".',
        "model_2: model_config[0] (Dense): PyTorch cannot match odd = 1.",
    ]


def test_it_imports_no_framework():
    script = (
        "import sys, tasks_data.models.torch_support\n"
        "assert not {'torch', 'tensorflow', 'keras', 'tf_keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
