"""Validates a recipe against its data, without loading a framework."""

import json
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from tasks_data.base.errors import InputError, listing
from tasks_data.training.datasets import Kind, Split
from tasks_data.training.factory_families import FACTORY_FAMILIES, factory_config
from tasks_data.training.families import FAMILIES
from tasks_data.training.recipe import Recipe
from tasks_data.training.settings import Hyperparameters

_ONLY_FOR = {
    "convolutions": "the families vgg and nin",
    "dense_layers": "the families vgg, nin and fully_convolutional",
    "dense_width": "models with dense_layers",
    "stages": "the family resnet",
    "heads": "the family transformer",
    "patch_size": "the family transformer, on images",
    "readout": "the families gcn and gin",
    "batch_norm": "families with batch normalization",
    "momentum": "the optimizer sgd",
    "decay_epochs": "the schedule step",
    "decay_factor": "the schedule step",
}


def family_mismatch(family: str, split: Split) -> str | None:
    """Why the family cannot take the split's inputs, or None if it can."""
    if split.kind in (needed := _kinds_of(family)):
        return None
    fitting = {"token ids": "text", "images": "resnet", "graphs": "gin"}.get(split.kind, "mlp")
    found = _describe_inputs(split)
    return f"{family} needs {' or '.join(needed)}, and the dataset has {found}. Try {fitting}"


def require_set_once(recipe: Recipe) -> None:
    if both := sorted(recipe.fixed.model_fields_set & recipe.axes.keys()):
        raise InputError(
            f"{recipe.name}: both fixed and axes set {listing(both)}. Remove it from one of them."
        )


def require_trainable(recipe: Recipe, split: Split) -> None:
    """Raises InputError if the family, its settings or the augmentation do not suit the data."""
    if mismatch := family_mismatch(recipe.family, split):
        raise InputError(f"{recipe.name}: family: {mismatch}.")
    if split.kind != "images" and any(p.augmentation != "none" for p in recipe.grid()):
        found = _describe_inputs(split)
        raise InputError(f"{recipe.name}: augmentation needs images, and the dataset has {found}.")
    if recipe.family in FACTORY_FAMILIES:
        try:
            for point in recipe.grid():
                factory_config(recipe.family, point, split)
        except InputError as error:
            raise InputError(f"{recipe.name}: {error}.") from error


def require_effective(recipe: Recipe, split: Split) -> None:
    """Raises InputError for a setting that has no effect on the models.

    Such a setting was meant for another family, optimizer or schedule.
    """
    grid, problems = recipe.grid(), []
    effects = [_effective_settings(recipe, point, split) for point in grid]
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
        otherwise = (p.model_copy(update={name: _another_value(getattr(p, name))}) for p in grid)
        if [_effective_settings(recipe, point, split) for point in otherwise] == effects:
            problems.append(f"fixed.{name} changes nothing: it is for {_ONLY_FOR[name]}")
    if problems:
        raise InputError("\n".join(f"{recipe.name}: {problem}." for problem in sorted(problems)))


def _kinds_of(family: str) -> tuple[Kind, ...]:
    if family in FACTORY_FAMILIES:
        return FACTORY_FAMILIES[family].kinds
    if family == "mlp":
        return ("numbers", "images", "token ids")
    return ("token ids",) if family == "text" else ("images",)


def _describe_inputs(split: Split) -> str:
    is_named = split.kind in ("token ids", "graphs")
    return split.kind if is_named else f"inputs of the shape {split.input_shape}"


def _another_value(value: Any) -> Any:
    if isinstance(value, str):
        return "max" if value != "max" else "sum"
    return not value if isinstance(value, bool) else value * 2 or 1


def _architecture(family: str, point: Hyperparameters, split: Split) -> str | None:
    """The model's config as text, or None if the hyperparameters give no model."""
    if family in FAMILIES:
        return json.dumps(FAMILIES[family](point, 2))
    try:
        return factory_config(family, point, split).model_dump_json()
    except InputError:
        return None


def _effective_settings(recipe: Recipe, point: Hyperparameters, split: Split) -> Hashable:
    """A key that is equal for hyperparameters that train the same model."""
    return (
        _architecture(recipe.family, point, split),
        min(point.batch_size, len(split.train.labels)),
        (point.learning_rate, point.weight_decay, point.augmentation),
        (point.optimizer, point.optimizer == "sgd" and point.momentum),
        (point.schedule, point.schedule == "step" and (point.decay_epochs, point.decay_factor)),
    )
