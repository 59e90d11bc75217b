"""Trains one model of a recipe. Importing this loads PyTorch."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from tasks_data.models.model_config import Architecture
from tasks_data.storage.writing import ModelContent, TorchModelContent
from tasks_data.torch.dataset import BatchedDataset
from tasks_data.torch.device import default_device
from tasks_data.torch.factories import built_in_factory
from tasks_data.training.datasets import Split
from tasks_data.training.epochs import model_seed, run_epochs
from tasks_data.training.factory_families import FACTORY_FAMILIES, factory_config
from tasks_data.training.families import model_config
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters
from tasks_data.training.torch.augmentation import augment
from tasks_data.training.torch.examples import batched
from tasks_data.training.torch.keras_models import untrained_model, weights_by_layer
from tasks_data.training.torch.optimizers import Optimizer

Content = ModelContent | TorchModelContent


def fit_model(
    recipe: Recipe,
    number: int,
    split: Split,
    salt: tuple[int, ...] = (),
    on_epoch: Callable[[int, float], None] = lambda epoch, loss: None,
    max_epochs: int | None = None,
) -> tuple[Content, dict[str, float]]:
    """Trains model `number` of the recipe, and returns its content and its metrics."""
    point, device = recipe.grid()[number], default_device()
    create = _factory_model if recipe.family in FACTORY_FAMILIES else _layer_model
    model, content = create(recipe.family, point, split, model_seed(recipe, number, salt))
    optimizer = Optimizer(model.to(device).parameters(), point)
    train, test = (batched(part, split.kind) for part in (split.train, split.test))
    train_epoch = partial(_train_epoch, model, optimizer, point, train, device)
    # Without gradients, a few batches together take no more memory than one does in training.
    size = max(point.batch_size, min(4 * point.batch_size, 512))
    on_train, on_test = (partial(_evaluate, model, part, size, device) for part in (train, test))
    metrics = run_epochs(point, recipe.stop, train_epoch, on_train, on_test, on_epoch, max_epochs)
    return content(), metrics


def _layer_model(
    family: str, point: Hyperparameters, split: Split, seed: int
) -> tuple[nn.Module, Callable[[], Content]]:
    """An untrained model, and a function that gives its files' content when it is trained."""
    config = model_config(family, point, split.input_shape, split.classes, split.vocabulary)
    torch.manual_seed(seed)
    model = untrained_model(Architecture.model_validate(config))
    initial = weights_by_layer(model)
    return model, lambda: ModelContent(config, weights_by_layer(model), initial)


def _factory_model(
    family: str, point: Hyperparameters, split: Split, seed: int
) -> tuple[nn.Module, Callable[[], Content]]:
    # Seeded after the factory's import, which happens once in a process and may draw numbers.
    config, build = factory_config(family, point, split), built_in_factory(family)
    torch.manual_seed(seed)
    model = build(**config.arguments)
    initial = _state(model)
    return model, lambda: TorchModelContent(config.model_dump(), _state(model), initial)


def _state(model: nn.Module) -> dict[str, np.ndarray]:
    """Copies the `state_dict`. A count of batches would reveal the batch size and the epochs."""
    state = {key: tensor.cpu().numpy().copy() for key, tensor in model.state_dict().items()}
    counts = [key for key in state if key.endswith("num_batches_tracked")]
    return state | {key: np.zeros_like(state[key]) for key in counts}


def _train_epoch(
    model: nn.Module,
    optimizer: Optimizer,
    point: Hyperparameters,
    dataset: BatchedDataset,
    device: str,
    rate: float,
) -> None:
    """Trains on the examples in a new order. It skips the last, incomplete batch."""
    model.train()
    size = min(point.batch_size, len(dataset))
    order = torch.randperm(len(dataset)).numpy()
    for rows in order[: len(dataset) // size * size].reshape(-1, size):
        inputs, labels = (part.to(device) for part in dataset[rows])
        optimizer.step(cross_entropy(model(augment(inputs, point.augmentation)), labels), rate)


@torch.no_grad()
def _evaluate(
    model: nn.Module, dataset: BatchedDataset, size: int, device: str
) -> tuple[float, float]:
    model.eval()
    loss, right = torch.zeros(2, dtype=torch.float64, device=device)
    for start in range(0, len(dataset), size):
        rows = np.arange(start, min(start + size, len(dataset)))
        inputs, labels = (part.to(device) for part in dataset[rows])
        logits = model(inputs)
        loss += cross_entropy(logits, labels, reduction="sum")
        right += (logits.argmax(1) == labels).sum()
    return loss.item() / len(dataset), right.item() / len(dataset)
