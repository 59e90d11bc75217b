"""The reference suite: tasks on real data, half to design a measure on and half to test it."""

from pathlib import Path

from tasks_data.base.errors import InputError, listing
from tasks_data.training.recipe import RECIPES, Recipe, read_recipes, require_shipped_recipes

SUITE = "suite"
HALVES = ("development", "test")
"""The subfolders of the suite's recipes, and of its tasks."""


def suite_recipes(data: Path | None = None) -> dict[str, list[Recipe]]:
    """The recipes by half. `data` has a folder for each dataset that is not to be downloaded."""
    require_shipped_recipes("The suite is not installed.")
    halves = {half: read_recipes(RECIPES / SUITE / half) for half in HALVES}
    if data is None:
        return halves
    datasets = sorted({recipe.data.dataset for half in halves.values() for recipe in half})
    copies = {name: (data / name).absolute() for name in datasets if (data / name).exists()}
    if not copies:
        raise InputError(
            f"For the suite, {data} must be a folder with some of these in it: {listing(datasets)}."
        )
    return {
        half: [recipe.with_data(path=copies.get(recipe.data.dataset)) for recipe in recipes]
        for half, recipes in halves.items()
    }
