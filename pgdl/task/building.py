"""The steps of `pgdl task build`, and what it says about them."""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from typing import NamedTuple

import click
from rich.progress import TaskID

from pgdl.local.tables import print_table
from pgdl.task.fitness import print_fitness, warn
from scoring_program.chance import grid_chance
from scoring_program.fitness import task_fitness
from tasks_data.errors import InputError, listing, printable
from tasks_data.layout import REFERENCE_FILE
from tasks_data.progress import progress_bar
from tasks_data.reference import read_reference
from tasks_data.training.build import part_of_grid
from tasks_data.training.settings import OWN_DATASETS
from tasks_data.training.trainers import Epoch, GpuUnusableError, Trainers
from tasks_data.training.workshop import Metrics, Workshop
from worker.gpus import hold_wanted_gpus
from worker.slots import cpu_slots

MAX_GRID_CHANCE = 5
"""Stricter than for a finished task, as a grid is still cheap to change."""


class Order(NamedTuple):
    numbers: list[int]
    again: bool
    max_epochs: int | None


def choose_models(workshop: Workshop, part: tuple[int, int], retrain: Sequence[str]) -> list[int]:
    if not retrain:
        trained = workshop.trained()
        return [n for n in part_of_grid(len(workshop.numbers), *part) if n not in trained]
    known = {name: n for n in workshop.numbers for name in (str(n), f"model_{n}")}
    if unknown := [name for name in retrain if name not in known]:
        raise InputError(
            f"There is no model {listing(unknown)}. The grid runs from 0 to {workshop.numbers[-1]}."
        )
    workshop.trained()  # names any that came from other data
    return sorted({known[name] for name in retrain})


def describe(workshop: Workshop, order: Order) -> None:
    recipe, split = workshop.recipe, workshop.split
    axes = ", ".join(f"{name} ({len(values)})" for name, values in recipe.axes.items())
    click.echo(f"{recipe.name}: {len(workshop.numbers)} {recipe.family} models, over {axes}.")
    click.echo(
        f"Data: {len(split.train.labels):,} training and {len(split.test.labels):,} test examples "
        f"of the shape {split.train.inputs.shape[1:]}, in {split.classes} classes."
    )
    if recipe.data.secret and recipe.data.dataset not in OWN_DATASETS:
        rest = (
            f"That is the test set and {split.unused:,} unused examples."
            if split.unused
            else "That is exactly the test set. Set train_size and test_size to leave some out."
        )
        warn(
            f"{recipe.data.dataset} is public, so despite the secret a submission can bring it "
            f"along, and test on what is not in its training set. {rest}"
        )
    chance = grid_chance([len(values) for values in recipe.axes.values()])
    click.echo(
        f"Chance level: {chance.chance_95:.1f}. Random values beat it one time in twenty, "
        f"and score {chance.mean:.1f} on average."
    )
    if chance.chance_95 > MAX_GRID_CHANCE:
        warn(
            f"The chance level is above {MAX_GRID_CHANCE}, so weak measures will not stand out "
            "from luck. Add an axis: five of two values each are enough."
        )
    click.echo(f"To train: {len(order.numbers)}. Already there: {len(workshop.trained())}.")


def train(workshop: Workshop, order: Order, jobs: int | None, gpus: str | None) -> None:
    workshop.open()
    if workshop.recipe.data.secret:
        click.echo(printable(f"The split's secret is kept in {workshop.secret_file}."))
    if not order.numbers:
        return
    try:
        try:
            with ExitStack() as held:
                _train(workshop, order, jobs, [] if jobs else _hold_gpus(gpus, held))
        except GpuUnusableError as error:
            if gpus is not None:
                raise
            warn(f"{error} Training on the CPU.")
            _train(workshop, order, jobs, [])
    except KeyboardInterrupt:
        sys.exit("Stopped. Finished models are kept, and the same command goes on from them.")


def conclude(workshop: Workshop) -> None:
    folder, trained = workshop.finish(), workshop.trained()
    if short := {n: m for n, m in trained.items() if not workshop.has_converged(m)}:
        _report_unconverged(workshop, short)
    if folder is None:
        click.echo(
            f"\n{len(trained)} of {len(workshop.numbers)} models are here. Copy any other parts "
            "into this folder, and run the command without --part to finish the task."
        )
    elif diverged := [f"model_{n}" for n, m in short.items() if m.train_loss is None]:
        raise InputError(f"The task cannot be used while {listing(diverged)} diverged.")
    else:
        reference = read_reference(workshop.answers / REFERENCE_FILE)
        click.echo(printable(f"\n{workshop.recipe.name} is complete in {workshop.out}."))
        print_fitness(task_fitness(reference, len(workshop.split.test.labels)))


def _report_unconverged(workshop: Workshop, short: dict[int, Metrics]) -> None:
    points, rows = workshop.recipe.points(), []
    for number, metrics in short.items():
        outcome = (str(metrics.epochs), _loss(metrics), f"{metrics.train_acc:.1%}")
        rows.append((f"model_{number}", *map(str, points[number].values()), *outcome))
    click.echo(f"\nThese did not reach a training loss of {workshop.recipe.stop.training_loss:g}:")
    print_table(("Model", *workshop.recipe.axes, "Epochs", "Loss", "Accuracy"), rows)
    click.echo(f"To train one again, add: --retrain {min(short)} [--max-epochs N]")


def _hold_gpus(names: str | None, held: ExitStack) -> list[str]:
    """No worker on this machine takes them meanwhile."""
    try:
        return [gpu.uuid for gpu in held.enter_context(hold_wanted_gpus(names))]
    except InputError as error:
        raise GpuUnusableError(str(error)) from error


def _train(workshop: Workshop, order: Order, jobs: int | None, gpus: list[str]) -> None:
    count = min(len(gpus) or jobs or cpu_slots(threads=1), len(order.numbers))
    rows: dict[int, TaskID | None] = {}  # None once the model is done
    changing = threading.Lock()

    def show(report: Epoch) -> None:
        with changing:
            if report.number not in rows:
                epochs = order.max_epochs or workshop.recipe.stop.max_epochs
                rows[report.number] = bar.add_task("", total=epochs)
            if (row := rows[report.number]) is not None:
                text = f"  model_{report.number}, loss {report.loss:.3f}"
                bar.update(row, description=text, completed=report.epoch)

    with progress_bar() as bar, Trainers(count, gpus[:count], show) as trainers:
        title = f"Training, {count} at a time on the {'GPU' if gpus else 'CPU'}"
        whole = bar.add_task(title, total=len(order.numbers))
        futures = {trainers.start(workshop, n, *order[1:]): n for n in order.numbers}
        for future in as_completed(futures):
            number, metrics = futures[future], future.result()
            with changing:
                if (row := rows.get(number)) is not None:
                    bar.remove_task(row)
                rows[number] = None
            bar.advance(whole)
            bar.console.print(
                f"model_{number}: {metrics.epochs} epochs, loss {_loss(metrics)}, accuracy "
                f"{metrics.train_acc:.1%} in training and {metrics.test_acc:.1%} in test"
            )


def _loss(metrics: Metrics) -> str:
    return "diverged" if metrics.train_loss is None else f"{metrics.train_loss:.3g}"
