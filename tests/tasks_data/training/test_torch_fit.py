"""A recipe's settings mean in PyTorch what they mean in TensorFlow."""

import numpy as np
import pytest

from tasks_data.models.model_config import Architecture
from tasks_data.storage.layout import ModelFiles
from tasks_data.tensorflow.model import build_model, load_model
from tasks_data.training.datasets import Examples, Split
from tasks_data.training.families import FAMILIES, model_config
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters
from tasks_data.training.tensorflow import fit as tensorflow_fit
from tests.support.environments import require_torch

torch = require_torch()

from tasks_data.training.torch.augmentation import augment  # noqa: E402
from tasks_data.training.torch.fit import fit_model  # noqa: E402
from tasks_data.training.torch.keras_models import untrained_model  # noqa: E402


def recipe(family, **fixed):
    return Recipe(
        name="a",
        data={"dataset": "digits"},
        family=family,
        axes={"width": [4, 5], "depth": [1, 2], "dropout": [0, 0.1]},
        fixed=fixed,
        stop={"training_loss": 1e-9, "max_epochs": 4},
    )


def small_split(is_text, count=12):
    rng = np.random.default_rng(0)
    inputs = rng.integers(9, size=(2, count, 5)) if is_text else rng.random((2, count, 4, 6, 2))
    inputs, labels = inputs.astype("int32" if is_text else "float32"), np.arange(count) % 3
    parts = (Examples(part, labels.astype(np.int32)) for part in inputs)
    return Split(*parts, classes=3, vocabulary=9 if is_text else None)


SGD = {"optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 0.01}


@pytest.mark.parametrize(
    ("family", "settings", "count"),
    [
        ("mlp", SGD | {"schedule": "step", "batch_norm": True}, 12),
        ("mlp", SGD | {"batch_norm": True}, 1),
        ("vgg", {"optimizer": "adam", "schedule": "cosine", "weight_decay": 0.01}, 12),
        ("nin", {"optimizer": "rmsprop"}, 12),
        pytest.param("fully_convolutional", SGD, 12, marks=pytest.mark.slow),
        pytest.param("resnet", SGD | {"stages": 2}, 12, marks=pytest.mark.slow),
        pytest.param("text", SGD | {"batch_norm": True}, 12, marks=pytest.mark.slow),
    ],
)
def test_from_the_same_weights_both_frameworks_train_the_same_model(
    family, settings, count, tmp_path, monkeypatch
):
    """One batch holds all examples and nothing is dropped, so no random numbers are drawn."""
    made, split = recipe(family, **settings), small_split(family == "text", count)
    content, metrics = fit_model(made, 0, split)
    content._replace(weights=content.initial_weights).write(tmp_path)
    start = load_model(ModelFiles.in_folder(tmp_path))
    monkeypatch.setattr(tensorflow_fit, "build_model", lambda architecture: start)
    expected, expected_metrics = tensorflow_fit.fit_model(made, 0, split)

    assert content.config == expected.config
    assert metrics == pytest.approx(expected_metrics, rel=1e-4)
    found = [array for layer in content.weights for array in layer]
    for ours, theirs in zip(found, start.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_initial_weights_are_distributed_as_in_keras(family):
    shape, vocabulary = ((5,), 100) if family == "text" else ((4, 4, 40), None)
    config = model_config(family, Hyperparameters(width=48, stages=2), shape, 60, vocabulary)
    architecture = Architecture.model_validate(config)
    torch.manual_seed(0)
    models = untrained_model(architecture), build_model(architecture)
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        statistics = [(array.std(), array.min(), array.max()) for array in (ours, theirs)]
        np.testing.assert_allclose(*statistics, rtol=0.1)


def test_each_image_gets_a_flip_and_a_shift_of_its_own():
    torch.manual_seed(0)
    image = np.arange(1, 2 * 8 * 16 + 1, dtype=np.float32).reshape(2, 8, 16)
    expected = {
        np.pad(face, [(0, 0), (1, 1), (2, 2)])[:, top : top + 8, left : left + 16].tobytes()
        for face in (image, image[..., ::-1])
        for top in range(3)
        for left in range(5)
    }
    found = augment(torch.from_numpy(np.stack([image] * 500)), "flip_crop").numpy()
    assert {each.tobytes() for each in found} == expected


@pytest.mark.parametrize("family", ["vgg", "transformer"])
def test_a_model_depends_on_its_seed_and_on_nothing_before_it(family):
    made = recipe(family, batch_size=5, augmentation="flip_crop", patch_size=2)
    first, salted, again = (fit_model(made, 1, small_split(False), s) for s in ((), (1,), ()))
    np.testing.assert_equal(again, first)
    assert salted[1]["train_loss"] != first[1]["train_loss"]
