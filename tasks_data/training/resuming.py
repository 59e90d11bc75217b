"""What a resumed build takes from its stored recipe, and whether it trains the same models."""

import hashlib
import json
from typing import Any

import numpy as np

from tasks_data.runtime.frameworks import Framework, default_framework
from tasks_data.training.datasets import Split
from tasks_data.training.factory_families import FACTORY_FAMILIES
from tasks_data.training.recipe import Recipe


def choose_framework(recipe: Recipe, begun: Recipe | None) -> Framework:
    """The recipe's or its family's, or that of the build's models so far, or else the default."""
    if recipe.framework:
        return recipe.framework
    if recipe.family in FACTORY_FAMILIES:
        return Framework.TORCH
    if begun:
        return begun.framework or Framework.TENSORFLOW
    return default_framework()


def with_secret_setting(recipe: Recipe, stored: Recipe | None, has_models: bool) -> Recipe:
    """Defaults `secret` to true, except that a resumed build keeps its stored setting."""
    if recipe.data.secret is not None:
        return recipe
    if stored and (has_models or not changed_settings(stored, recipe)):
        return recipe.with_data(secret=bool(stored.data.secret))
    return recipe.with_data(secret=True)


def changed_settings(stored: Recipe, recipe: Recipe) -> list[str]:
    """The keys in which two recipes differ, of those that determine the models."""
    earlier, settings = _settings(stored), _settings(recipe)
    return [key for key in earlier | settings if earlier.get(key) != settings.get(key)]


def fingerprint(recipe: Recipe, split: Split) -> str:
    """A hash of the settings and the examples, which is stored with each trained model."""
    digest = hashlib.sha256(json.dumps(_settings(recipe)).encode())
    for array in split.arrays():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _settings(recipe: Recipe) -> dict[str, Any]:
    """The settings that determine the models. The data's path is left out, as it may vary."""
    # Trained models hold a hash of this, in which `secret` appears only where it is true,
    # and `framework` only where it is not TensorFlow.
    recipe = recipe.with_data(secret=recipe.data.secret or None)
    if recipe.framework is Framework.TENSORFLOW:
        recipe = recipe.model_copy(update={"framework": None})
    settings = recipe.model_dump(mode="json", exclude_defaults=True, exclude={"data": {"path"}})
    return settings | {"axes": list(recipe.axes.items())}  # Their order numbers the models.
