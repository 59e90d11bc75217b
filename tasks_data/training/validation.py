"""Validates a recipe against its data, without TensorFlow."""

import json
from collections import defaultdict
from collections.abc import Hashable

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import Split
from tasks_data.training.families import FAMILIES
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters

_ONLY_FOR = {
    "convolutions": "the families vgg and nin",
    "dense_layers": "the families vgg, nin and fully_convolutional",
    "dense_width": "models with dense_layers",
    "stages": "the family resnet",
    "momentum": "the optimizer sgd",
    "decay_epochs": "the schedule step",
    "decay_factor": "the schedule step",
}


def family_mismatch(family: str, split: Split) -> str | None:
    """Why the family cannot take the split's inputs, or None if it can."""
    is_text, is_image = split.vocabulary is not None, split.train.inputs.ndim == 4
    if {"mlp": True, "text": is_text}.get(family, is_image):
        return None
    needed = "token ids" if family == "text" else "images"
    fitting = "text" if is_text else "resnet" if is_image else "mlp"
    return f"{family} needs {needed}, and the dataset has {_describe_inputs(split)}. Try {fitting}"


def require_trainable(recipe: Recipe, split: Split) -> None:
    """Raises InputError if the family or the augmentation does not suit the data."""
    if mismatch := family_mismatch(recipe.family, split):
        raise InputError(f"{recipe.name}: family: {mismatch}.")
    if split.train.inputs.ndim != 4 and any(p.augmentation != "none" for p in recipe.grid()):
        found = _describe_inputs(split)
        raise InputError(f"{recipe.name}: augmentation needs images, and the dataset has {found}.")


def require_effective(recipe: Recipe, split: Split) -> None:
    """Raises InputError for a setting that has no effect on the models.

    Such a setting was meant for another family, optimizer or schedule.
    """
    size, grid, problems = len(split.train.labels), recipe.grid(), []
    effects = [_effective_settings(recipe, point, size) for point in grid]
    for name in recipe.axes:
        by_value = defaultdict(list)
        for point, effect in zip(recipe.points(), effects, strict=True):
            by_value[point[name]].append(effect)
        first: dict[Hashable, object] = {}
        for value, models in by_value.items():
            if (other := first.setdefault(tuple(models), value)) != value:
                problems.append(f"axes.{name}: {other} and {value} train the same models")
    fixed = recipe.fixed.model_dump(exclude_defaults=True).keys() - recipe.axes.keys()
    for name in fixed & _ONLY_FOR.keys():
        otherwise = (p.model_copy(update={name: getattr(p, name) * 2 or 1}) for p in grid)
        if [_effective_settings(recipe, point, size) for point in otherwise] == effects:
            problems.append(f"fixed.{name} changes nothing: it is for {_ONLY_FOR[name]}")
    if problems:
        raise InputError("\n".join(f"{recipe.name}: {problem}." for problem in sorted(problems)))


def _describe_inputs(split: Split) -> str:
    shape = split.train.inputs.shape[1:]
    return f"inputs of the shape {shape}" if split.vocabulary is None else "token ids"


def _effective_settings(recipe: Recipe, point: Hyperparameters, train_size: int) -> Hashable:
    """A key that is equal for hyperparameters that train the same model."""
    return (
        json.dumps(FAMILIES[recipe.family](point, 2)),
        min(point.batch_size, train_size),
        (point.learning_rate, point.weight_decay, point.augmentation),
        (point.optimizer, point.optimizer == "sgd" and point.momentum),
        (point.schedule, point.schedule == "step" and (point.decay_epochs, point.decay_factor)),
    )
