"""What `pgdl task build` prints before and after it trains."""

import click

from pgdl.task.fitness import print_fitness, warn_of_no_secret
from pgdl.terminal import echo, print_table, warn
from scoring_program.chance import grid_chance
from scoring_program.fitness import chance_warnings, task_fitness
from tasks_data.base.errors import InputError, listing
from tasks_data.reference import read_reference
from tasks_data.storage.layout import REFERENCE_FILE
from tasks_data.training.factory_families import FACTORY_FAMILIES
from tasks_data.training.selection import ModelSelection
from tasks_data.training.settings import OWN_DATASETS
from tasks_data.training.task_build import Metrics, TaskBuild


def print_build_overview(
    task_build: TaskBuild, selection: ModelSelection, with_secrecy: bool = True
) -> None:
    """Prints the grid, the data, the chance level and how many models are left to train."""
    recipe, split = task_build.recipe, task_build.split
    axes = ", ".join(f"{name} ({len(values)})" for name, values in recipe.axes.items())
    click.echo(f"{recipe.name}: {len(task_build.numbers)} {recipe.family} models, over {axes}.")
    click.echo(
        f"Data: {len(split.train.labels):,} training and {len(split.test.labels):,} test examples "
        f"of the shape {split.input_shape}, in {split.classes} classes."
    )
    if split.left_out:
        warn(
            f"Left out of {recipe.data.path}, as they are no images that can be read or in no "
            f"class: {len(split.left_out):,} files or folders, {listing(split.left_out)}."
        )
    readers = "PyTorch" if recipe.family in FACTORY_FAMILIES else "both frameworks'"
    click.echo(f"Trained with {task_build.framework.label}, for {readers} submissions.")
    if with_secrecy:
        _print_secrecy(task_build)
    chance = grid_chance([len(values) for values in recipe.axes.values()])
    click.echo(
        f"Chance level: {chance.chance_95:.1f}. Random values beat it one time in twenty, "
        f"and score {chance.mean:.1f} on average."
    )
    for warning in chance_warnings(chance):
        warn(warning)
    click.echo(f"To train: {len(selection.numbers)}. Already there: {len(task_build.trained())}.")


def _print_secrecy(task_build: TaskBuild) -> None:
    data, unused = task_build.recipe.data, task_build.split.unused
    attack = "a submission can bring it along, and test on what is not in its training set."
    if data.secret:
        click.echo("A secret draws both sets from all of the dataset's examples.")
        attack += (
            f" That is the test set and {unused:,} unused examples."
            if unused
            else " That is exactly the test set. Set train_size and test_size to leave some out."
        )
    else:
        warn_of_no_secret(task_build.recipe.name)
    if data.dataset in OWN_DATASETS:
        click.echo(f"If the dataset is public, {attack}")
    else:
        warn(f"{data.dataset} is public, so with or without a secret {attack}")


def finish_build(task_build: TaskBuild, own_command: str | None = None) -> None:
    """Finishes the task if every model is trained, and reports. Raises if a model diverged.

    `own_command` builds this task alone, where the running command builds several.
    """
    folder, trained = task_build.finish(), task_build.trained()
    if unconverged := {n: m for n, m in trained.items() if not task_build.has_converged(m)}:
        _report_unconverged(task_build, unconverged)
        retrain = f"--retrain {min(unconverged)} [--max-epochs N]"
        how = f"run: {own_command}" if own_command else "add:"
        echo(f"To train one again, {how} {retrain}")
    if folder is None:
        click.echo(
            f"\n{len(trained)} of {len(task_build.numbers)} models are here. Copy any other parts "
            "into this folder, and run the command without --part to finish the task."
        )
    elif diverged := [f"model_{n}" for n, m in unconverged.items() if m.train_loss is None]:
        raise InputError(f"The task cannot be used while {listing(diverged)} diverged.")
    else:
        reference = read_reference(task_build.answers / REFERENCE_FILE)
        echo(f"\n{task_build.recipe.name} is complete in {task_build.out}.")
        print_fitness(task_fitness(reference, len(task_build.split.test.labels)))


def _report_unconverged(task_build: TaskBuild, unconverged: dict[int, Metrics]) -> None:
    points, rows = task_build.recipe.points(), []
    for number, metrics in unconverged.items():
        outcome = (str(metrics.epochs), format_loss(metrics), f"{metrics.train_acc:.1%}")
        rows.append((f"model_{number}", *map(str, points[number].values()), *outcome))
    click.echo(
        f"\nThese did not reach a training loss of {task_build.recipe.stop.training_loss:g}:"
    )
    print_table(("Model", *task_build.recipe.axes, "Epochs", "Loss", "Accuracy"), rows)


def format_loss(metrics: Metrics) -> str:
    return "diverged" if metrics.train_loss is None else f"{metrics.train_loss:.3g}"
