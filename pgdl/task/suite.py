"""`pgdl task build suite`: trains every task of the reference suite."""

from pathlib import Path

import click

from pgdl.task.summary import finish_build, print_build_overview
from pgdl.task.training import train
from pgdl.terminal import echo
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import installed_frameworks
from tasks_data.training.selection import missing_models
from tasks_data.training.suite import HALVES, suite_recipes
from tasks_data.training.task_build import TaskBuild


def build_suite(
    out: Path,
    data: Path | None,
    dry_run: bool,
    jobs: int | None,
    gpus: str | None,
    part: tuple[int, int],
) -> None:
    """Reads every dataset before it trains. A task whose framework is missing comes last."""
    builds = [
        TaskBuild(recipe, out / half)
        for half, recipes in suite_recipes(data).items()
        for recipe in recipes
    ]
    builds.sort(key=lambda build: build.framework not in installed_frameworks())
    for build in builds:
        selection = missing_models(build, *part)
        print_build_overview(build, selection, with_secrecy=False)
        if not dry_run:
            train(build, selection, jobs, gpus)
            finish_build(build, f"pgdl task build {build.recipe.name} --out {build.out}")
        click.echo()
    development, test = (out / half for half in HALVES)
    echo(f"Design a measure on {development}, and then score it once on {test}.")
    echo("Anyone can rebuild these tasks and their answers, so they cannot be hidden ones.")


def refuse_single_task_options(out: Path, secret: Path | None, retrain: tuple[str, ...]) -> None:
    if secret:
        raise InputError("The suite is built with secret: false, so it takes no secret.")
    if retrain:
        raise InputError(
            "--retrain needs one task of the suite, as in: "
            f"pgdl task build letter_mlp --out {out / 'test'} --retrain {retrain[0]}"
        )
