"""Are the example tasks' gaps signal? Trains each recipe with two seeds and compares the gaps.

python benchmarks/seed_agreement.py [RECIPE ...]
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from scipy.stats import kendalltau

from tasks_data.reference import read_references
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import RECIPES, Recipe, find_recipe, read_recipe


def gaps(recipe: Recipe, jobs: int) -> tuple[float, ...]:
    with TemporaryDirectory() as out:
        list(build_tasks([recipe.with_data(secret=False)], Path(out), jobs))
        return read_references(Path(out))[recipe.name].gaps


@click.command(help=__doc__)
@click.argument("recipes", nargs=-1)
@click.option("--jobs", default=2, show_default=True)
def main(recipes: tuple[str, ...], jobs: int) -> None:
    paths = [find_recipe(name) for name in recipes]
    for recipe in map(read_recipe, paths or sorted(RECIPES.glob("*/*.yaml"))):
        start = time.monotonic()
        first = gaps(recipe, jobs)
        seconds = time.monotonic() - start
        second = gaps(recipe.model_copy(update={"seed": recipe.seed + 1}), jobs)
        click.echo(
            f"{recipe.name}: tau {kendalltau(first, second).statistic:.2f}, "
            f"gaps {100 * min(first):.1f} to {100 * max(first):.1f} points, {seconds:.0f} s a seed"
        )


if __name__ == "__main__":
    main()
