"""Each measure gives the same value on TensorFlow and on PyTorch."""

import importlib
import inspect

import numpy as np
import pytest
import tf_keras

from starting_kit.blocks import passes
from starting_kit.catalog import measure_names
from starting_kit.measures import augmentation_robustness, optimization_variance
from tests.starting_kit.both_frameworks import load_in_both, of_family, of_layers
from tests.starting_kit.traced.modules import SMALL
from tests.support.environments import require_torch

torch = require_torch()

NEED_IMAGES = {"augment_margin", "augmentation_robustness"}
NEED_FEED_FORWARD = {"path_norm", "spectral_norm_margin"}
UNUSUAL = of_layers(
    [7, 6, 4],
    ("DepthwiseConv2D", {"kernel_size": 2, "depth_multiplier": 2, "activation": "tanh"}),
    ("BatchNormalization", {"trainable": False}),
    ("SeparableConv2D", {"filters": 5, "kernel_size": 3, "strides": 2, "padding": "same"}),
    ("PReLU", {}),
    ("Conv2DTranspose", {"filters": 2, "kernel_size": 2}),
    ("LayerNormalization", {}),
    ("Flatten", {}),
    ("Dense", {"units": 3}),
)
MASKED = of_layers(
    [9],
    ("Embedding", {"input_dim": 20, "output_dim": 5, "mask_zero": True}),
    ("Dense", {"units": 6, "activation": "relu"}),
    ("GlobalAveragePooling1D", {}),
    ("Dense", {"units": 3}),
    input_dtype="int32",
)
ATTENDING = of_layers(
    [9],
    ("Embedding", {"input_dim": 20, "output_dim": 6, "name": "vectors"}),
    ("MultiHeadAttention", {"num_heads": 2, "key_dim": 3, "inputs": ["vectors", "vectors"]}),
    ("GRU", {"units": 5}),
    ("Dense", {"units": 3}),
    input_dtype="int32",
)
CONFIGS = {
    "resnet": of_family("resnet", [6, 5, 3]),
    "chain": of_family("vgg", [7, 6, 3]),
    "batch normalization": of_family("vgg", [6, 5, 1], batch_norm=True),
    "text": of_family("text", [9], batch_norm=True),
    "vectors": of_family("mlp", [5], depth=2),
    "unusual layers": UNUSUAL,
    "masked text": MASKED,
    "attention": ATTENDING,
}
QUICK = {"resnet", "text"}


@pytest.fixture(
    scope="module",
    params=[pytest.param(c, marks=() if c in QUICK else pytest.mark.slow) for c in CONFIGS],
)
def both(request, tmp_path_factory):
    return load_in_both(CONFIGS[request.param], tmp_path_factory.mktemp("both"))


def run(name, pair, **options):
    complexity = importlib.import_module(f"starting_kit.measures.{name}").complexity
    accepted = inspect.signature(complexity).parameters
    return complexity(*pair, **{k: v for k, v in (SMALL | options).items() if k in accepted})


@pytest.mark.parametrize("name", measure_names())
def test_the_values_agree_and_the_pytorch_model_stays_as_it_was(name, both):
    model = both.torch.model
    if name in NEED_IMAGES and len(model.input_shape) != 3:
        with pytest.raises(ValueError, match=f"{name} needs images"):
            run(name, both.torch)
        return
    if name in NEED_FEED_FORWARD and any(s.kind == "MultiHeadAttention" for s in model.specs):
        for pair in both:
            with pytest.raises(ValueError, match=f"{name} needs .* has attention"):
                run(name, pair)
        return
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    value = run(name, both.torch)
    assert type(value) is float and value != 0
    assert value == pytest.approx(run(name, both.tensorflow), rel=1e-3, abs=0)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(weight.grad is None and weight.requires_grad for weight in model.parameters())
    assert not any(module.training or module._forward_hooks for module in model.modules())


@pytest.mark.parametrize("name", ["davies_bouldin", "label_mixup", "k_variance_margin"])
def test_the_argument_layer_names_the_same_place(name, both):
    expected = run(name, both.tensorflow, layer=1)
    assert expected != 0
    assert run(name, both.torch, layer=1) == pytest.approx(expected, rel=1e-3, abs=0)


@pytest.mark.parametrize("case", ["chain", "resnet"])
def test_augmentations_that_are_drawn_batch_by_batch_agree(case, tmp_path, monkeypatch):
    both = load_in_both(CONFIGS[case], tmp_path)
    monkeypatch.setattr(passes, "MAX_ACTIVATIONS", 30_000 if case == "resnet" else 8_000)
    assert 5 < passes.batch_size(both.torch.model) == passes.batch_size(both.tensorflow.model) < 30
    penalties = augmentation_robustness.FIRST._replace(cutout=2)
    expected, value = (run("augmentation_robustness", one, penalties=penalties) for one in both)
    assert value == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_with_dropout_optimization_variance_agrees_up_to_its_random_masks(tmp_path):
    def values(rate):
        (folder := tmp_path / str(rate)).mkdir()
        both = load_in_both(of_family("mlp", [5], width=32, dropout=rate), folder)
        tf_keras.utils.set_random_seed(0)
        torch.manual_seed(0)
        return [optimization_variance.complexity(*one, batches=150, batch_size=8) for one in both]

    on_tensorflow, on_torch = np.transpose([values(rate) for rate in (0, 0.6, 0.9)])
    assert list(on_tensorflow) == sorted(on_tensorflow) and list(on_torch) == sorted(on_torch)
    np.testing.assert_allclose(on_torch, on_tensorflow, rtol=0.3)
