"""The blocks on PyTorch, against the same blocks on TensorFlow and against the model itself."""

import copy
import sys
from pathlib import Path

import numpy as np
import pytest

from starting_kit.blocks import weights
from starting_kit.blocks.layers import (
    layer_inputs,
    layer_output,
    layers,
    model_input,
    model_output,
    past_layer,
    probe,
)
from starting_kit.blocks.margins import boundary_distances
from starting_kit.blocks.passes import differentiate, forward, loss_gradients
from starting_kit.blocks.samples import balanced_sample, sample
from tests.starting_kit.both_frameworks import load_in_both, of_family, of_layers
from tests.support.commands import pgdl
from tests.support.environments import require_torch

torch = require_torch()


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return load_in_both(
        of_family("resnet", [6, 5, 3], dropout=0.5), tmp_path_factory.mktemp("both")
    )


@pytest.fixture
def model(both):
    return copy.deepcopy(both.torch.model)


@pytest.fixture(scope="module")
def examples(both):
    return draw(both.tensorflow.dataset)


def draw(dataset):
    return sample(dataset, 12, np.random.default_rng(3))


def assert_all_close(found, expected):
    for a, b in zip(found, map(np.asarray, expected), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4 * max(abs(b).max(), 1e-2), strict=True)


def test_samples_are_those_of_tensorflow_with_channels_last(both, examples):
    for found, expected in zip(draw(both.torch.dataset), examples, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_equal(*(balanced_sample(d, 4, 3, np.random.default_rng(0)) for _, d in both))


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lambda dataset: [(x.numpy(), int(y)) for x, y in dataset],
        lambda dataset: torch.utils.data.Subset(dataset, range(len(dataset))),
        lambda dataset: torch.utils.data.TensorDataset(*next(dataset.batches(100))),
    ],
    ids=["list", "arrays", "Subset", "TensorDataset"],
)
def test_any_map_style_dataset_gives_the_same_sample(wrap, both, examples):
    np.testing.assert_equal(draw(wrap(both.torch.dataset)), examples)


def test_a_sample_reads_only_its_own_examples():
    reads = []

    class Huge(torch.utils.data.Dataset):
        def __len__(self):
            return 10**12

        def __getitem__(self, index):
            reads.append(index)
            return torch.zeros(2), 0

    assert len(draw(Huge()).labels) == len(reads) == len(set(reads)) == 12


def test_what_cannot_be_read_by_index_is_named(both):
    class Stream(torch.utils.data.IterableDataset):
        def __len__(self):
            return 5

        def __iter__(self):
            return iter(dataset)

    dataset = both.torch.dataset
    for unfit in ([], Stream(), torch.utils.data.DataLoader(dataset), dataset.batches(4)):
        with pytest.raises(ValueError, match="known length that is not empty"):
            draw(unfit)


def test_every_layers_input_and_the_gradient_by_it_are_those_of_keras(both, examples):
    def results(model):
        every = probe(model, [*layer_inputs(model), model_output(model)])
        logits, backward = differentiate(every, examples.inputs)
        return [*forward(every, examples.inputs), logits, *backward(np.sin(logits))]

    assert_all_close(results(both.torch.model), results(both.tensorflow.model))
    shapes = ([tuple(place.shape) for place in layer_inputs(model)] for model, _ in both)
    assert next(shapes) == next(shapes)


def test_weights_and_the_gradients_by_them_are_laid_out_as_in_keras(both, examples):
    (theirs, _), (ours, _) = both
    for listed in (weights.weights, weights.trainable_weights, weights.kernels):
        assert listed(ours)
        np.testing.assert_equal(*([w.numpy() for w in listed(m)] for m in (ours, theirs)))
    np.testing.assert_equal(weights.initial_weights(ours), theirs.initial_weights)
    assert_all_close(loss_gradients(ours, examples), loss_gradients(theirs, examples))


def test_an_assigned_weight_is_used_until_it_is_restored(model, examples):
    before, last = forward(model, examples.inputs), weights.kernels(model)[-1]
    with pytest.raises(KeyError), weights.restoring(model):
        last.assign(np.zeros(last.shape))
        assert not np.ptp(forward(model, examples.inputs), axis=0).any()
        raise KeyError
    np.testing.assert_equal(forward(model, examples.inputs), before)
    with pytest.raises(ValueError, match=r"has the shape \(12, 3\), not \(3, 12\)"):
        last.assign(last.numpy().T)


@pytest.mark.parametrize(
    ("shape", "arguments"),
    [([3, 2, 4], {}), ([3, 2, 4], {"fused": False}), ([4], {}), ([4], {"trainable": False})],
)
def test_a_training_pass_moves_the_statistics_as_in_keras(shape, arguments, tmp_path):
    normalization = ("BatchNormalization", {"momentum": 0.1, **arguments})
    both = load_in_both(
        of_layers(shape, normalization, ("Flatten", {}), ("Dense", {"units": 3})), tmp_path
    )
    for model, dataset in both:
        loss_gradients(model, draw(dataset), training=True)
    found, expected = (model.get_weights() for model, _ in both)
    np.testing.assert_allclose(found[2:4], expected[2:4], rtol=1e-5)


@pytest.mark.parametrize("without_gradients", [torch.no_grad, torch.inference_mode])
def test_the_callers_mode_and_gradients_change_nothing_and_are_kept(
    without_gradients, model, examples
):
    def results():
        places = (model_input(model), layer_output(model))
        distances = [boundary_distances(model, examples, place) for place in places]
        return [forward(model, examples.inputs), *distances, *loss_gradients(model, examples)]

    expected = results()
    model.train().requires_grad_(False)
    layers(model)[1].eval()
    modes = [module.training for module in model.modules()]
    first, *others = model.parameters()
    first.grad = torch.ones_like(first)
    with without_gradients():
        np.testing.assert_equal(results(), expected)
    assert [module.training for module in model.modules()] == modes
    assert not any(weight.requires_grad for weight in model.parameters())
    assert first.grad.eq(1).all() and all(weight.grad is None for weight in others)


def test_a_probe_runs_the_models_own_layers_and_none_beyond(model, examples):
    called = []
    for index, layer in enumerate(layers(model)):
        layer.register_forward_hook(lambda *_, index=index: called.append(index))
    forward(probe(model, layer_output(model, 2)), examples.inputs)
    assert called == [0, 1, 2]


def test_the_rest_of_a_model_is_a_copy_that_takes_the_dataset_as_seen_there(model, both):
    dataset = both.torch.dataset
    tail, seen = past_layer(model, dataset, 2)
    inputs, labels = next(dataset.batches(7))
    for features, same in (next(seen.batches(7)), next(iter(torch.utils.data.DataLoader(seen, 7)))):
        torch.testing.assert_close((tail(features), same), (model(inputs), labels))
    assert len(list(seen)) == len(dataset)
    assert not {*map(id, tail.parameters())} & {*map(id, model.parameters())}
    with pytest.raises(ValueError, match="cannot be cut after layer 3, because a connection skips"):
        past_layer(model, dataset, 3)


def test_arrays_take_the_type_of_the_models_weights(model, examples):
    single = forward(model, examples.inputs)
    double = forward(model.double(), examples.inputs)
    assert double.dtype == np.float64
    np.testing.assert_allclose(double, single, atol=1e-5)


@pytest.mark.slow
def test_arrays_go_to_the_models_device_and_come_back():
    """In a process of its own: the device imports Triton, which aborts beside TensorFlow."""
    result = pgdl(Path(__file__).with_name("on_another_device.py"), program=[sys.executable])
    assert result.stdout == "meta\n", result.stderr
