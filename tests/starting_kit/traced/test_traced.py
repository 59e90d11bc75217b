"""The blocks and the measures on modules that no Keras config describes."""

import numpy as np
import pytest

from starting_kit.blocks.adapter import UnsupportedModelError
from starting_kit.blocks.layers import (
    layer_inputs,
    layer_output,
    layers,
    model_output,
    past_embedding,
    past_layer,
    probe,
)
from starting_kit.blocks.passes import differentiate, forward
from starting_kit.blocks.samples import sample
from starting_kit.blocks.weights import kernels, trainable_weights
from starting_kit.catalog import measure_names
from starting_kit.measures.augmentation_robustness import FIRST
from tasks_data.models.model_config import Architecture
from tests.starting_kit.traced.modules import (
    CLASSES,
    Encoder,
    Functional,
    Recurrent,
    Residual,
    as_in_a_task,
    dataset_of,
    images,
    nn,
    run,
    texts,
    torch,
)

REFUSED = {"augment_margin", "augmentation_robustness", "path_norm", "spectral_norm_margin"}
CONVOLUTION = {"layer_name": "Conv2D", "filters": 4, "kernel_size": 3, "padding": "same"}
RESIDUAL = {
    "input_shape": [6, 5, 3],
    "model_config": [
        CONVOLUTION,
        {"layer_name": "BatchNormalization", "momentum": 0.9},
        {"layer_name": "ReLU", "name": "skip"},
        CONVOLUTION | {"name": "branch"},
        {"layer_name": "Add", "inputs": ["skip", "branch"]},
        {"layer_name": "ReLU"},
        {"layer_name": "GlobalAveragePooling2D"},
        {"layer_name": "Dense", "units": CLASSES},
    ],
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def draw(dataset):
    return sample(dataset, 12, np.random.default_rng(0))


def residual(inputs, folder, **arguments):
    torch.manual_seed(0)
    model = Residual(**arguments)
    model.norm.running_mean.normal_(0, 0.1), model.norm.running_var.uniform_(0.1, 0.2)
    return as_in_a_task(model, dataset_of(inputs, folder))


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    from tasks_data.torch.model import build_model

    pixels, folder = images(6, 5, 3), tmp_path_factory.mktemp("twins")
    module, given = residual(pixels.transpose(0, 3, 1, 2), folder / "module")
    network = build_model(Architecture.model_validate(RESIDUAL))
    network.load_state_dict(
        dict(zip(network.state_dict(), module.state_dict().values(), strict=True))
    )
    return (module, given), as_in_a_task(network, dataset_of(pixels, folder / "network", None))


@pytest.mark.parametrize("name", measure_names())
def test_a_module_has_the_value_of_the_same_network_from_a_keras_config(name, twins):
    model = twins[0][0]
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    value, expected = (run(name, *twin) for twin in twins)
    assert value and value == pytest.approx(expected, rel=1e-3)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(weight.grad is None for weight in model.parameters())
    assert not any(m.training or m._forward_hooks or m._forward_pre_hooks for m in model.modules())


def test_a_module_is_cut_where_the_network_is(twins):
    value, expected = (run("mixup_margin", *past_layer(*twin, 2)) for twin in twins)
    assert value == pytest.approx(expected, rel=1e-3)
    assert len(trainable_weights(past_layer(*twins[0], 2)[0])) == 4
    with pytest.raises(ValueError, match="cannot be cut after layer 3, because a connection skips"):
        past_layer(*twins[0], 3)


@pytest.mark.parametrize("name", ["augment_margin", "augmentation_robustness"])
def test_images_are_augmented_as_pixels_however_the_model_takes_them(name, tmp_path):
    def value(inputs, prepare, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        return run(name, *residual(inputs, folder, prepare=prepare), **options)

    pixels, mean = images(3, 6, 5), np.float32([0.5, 0.4, 0.3]).reshape(3, 1, 1)
    normalized = value((pixels - mean) * 4, lambda x: x / 4 + torch.tensor(mean), penalties=FIRST)
    assert normalized == pytest.approx(value(pixels, lambda x: x, penalties=FIRST), rel=1e-3)
    channels_last = value(pixels.transpose(0, 2, 3, 1) * 255, lambda x: x.movedim(3, 1) / 255)
    assert channels_last == pytest.approx(value(pixels, lambda x: x), rel=1e-3)


@pytest.mark.parametrize("in_place", [False, True])
def test_activations_and_gradients_are_those_before_any_change_in_place(in_place, tmp_path):
    model, dataset = as_in_a_task(Functional(in_place), dataset_of(images(6, 4), tmp_path))
    inputs = draw(dataset).inputs
    first = model.first(torch.tensor(inputs))
    second = model.second(h := first.relu() + model.offsets)
    logits = (second + h).tanh().mean(1) @ model.matrix
    both = probe(model, [layer_output(model, 0), layer_output(model, 1), model_output(model)])
    with torch.inference_mode():
        found = forward(both, inputs) + differentiate(both, inputs)[1](np.ones(logits.shape))
    expected = [first, second, logits, *torch.autograd.grad(logits.sum(), [first, second])]
    torch.testing.assert_close(list(map(torch.tensor, found)), expected)


def test_a_parameter_is_a_kernel_if_it_multiplies(tmp_path):
    model, _ = as_in_a_task(Functional(False), dataset_of(images(6, 4), tmp_path))
    assert [kernel.shape for kernel in kernels(model)] == [(5, CLASSES), (4, 5), (5, 5), (2, 2)]
    nn.utils.parametrizations.weight_norm(model.first)
    assert len(layers(model)) == 2
    with pytest.raises(UnsupportedModelError, match="kernel of first is computed"):
        kernels(model)


@pytest.mark.parametrize("module", [Encoder, Recurrent])
def test_a_text_model_gives_its_own_logits_from_its_vectors(module, tmp_path):
    model, dataset = as_in_a_task(module(), dataset_of(texts(8), tmp_path))
    tail, vectors = past_embedding(model, dataset)
    expected = model(torch.tensor(draw(dataset).inputs)).detach()
    np.testing.assert_allclose(forward(tail, draw(vectors).inputs), expected, atol=1e-5)
    assert layer_output(model, 0).shape == {Encoder: (None, 8), Recurrent: (None, 8, 4)}[module]


@pytest.mark.parametrize(
    "name", sorted(set(measure_names()) - REFUSED - {"vc_dimension", "spectrum"})
)
def test_more_padding_changes_no_value(name, tmp_path):
    model = Encoder()
    short, long = (
        run(name, *as_in_a_task(model, dataset_of(texts(length), tmp_path / str(length))))
        for length in (6, 11)
    )
    assert short and short == pytest.approx(long, rel=1e-3)


def test_lines_leave_padding_where_it_is(tmp_path):
    from starting_kit.blocks.inputs import unit_directions

    model, dataset = as_in_a_task(Encoder(), dataset_of(texts(9), tmp_path))
    vectors = draw(past_embedding(model, dataset)[1]).inputs
    directions = unit_directions(vectors, np.random.default_rng(0)).values
    np.testing.assert_array_equal(directions.any(axis=2), draw(dataset).inputs != 0)
    np.testing.assert_allclose(np.square(directions).sum(axis=(1, 2)), 1, rtol=1e-5)


def test_what_the_blocks_cannot_follow_is_named(tmp_path):
    class OneHot(nn.Module):
        def __init__(self):
            super().__init__()
            self.matrix = nn.Parameter(torch.randn(20, CLASSES))

        def forward(self, x):
            return nn.functional.one_hot(x, 20).float().mean(1) @ self.matrix

    with pytest.raises(UnsupportedModelError, match=r"First set model\.example_batch"):
        layers(OneHot())
    model, dataset = as_in_a_task(OneHot(), dataset_of(texts(6), tmp_path))
    with pytest.raises(UnsupportedModelError, match=r"one call of one torch\.nn\.Embedding"):
        past_embedding(model, dataset)
    with pytest.raises(UnsupportedModelError, match="calls no module"):
        layer_inputs(model)
