"""Scores and times the kit's measures on tasks, and prints the table of docs/measures.md.

python benchmarks/measure_table.py TASKS [MEASURE ...]

Values are computed in this process, which loads each model once. Times come from the runner, with
a fresh process for each run, on each task's first and last model; it must give the same values.
There the measures take turns, so that a busy machine slows them alike.
"""

import os

from tasks_data.runtime import Runtime

os.environ.update(Runtime().environment(), CUDA_VISIBLE_DEVICES="")

import importlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click
import tensorflow as tf
import tf_keras as keras

from ingestion_program.inside.child import SEED
from ingestion_program.limits import Limits
from ingestion_program.process_sandbox import PlainLauncher
from ingestion_program.submission import Submission
from ingestion_program.supervisor import Supervisor
from ingestion_program.verdicts import Outcome
from scoring_program.scores import score_submission
from starting_kit.catalog import measure_names, measure_path
from tasks_data.decoded import decoded
from tasks_data.keras_model import load_model
from tasks_data.layout import Task, open_tasks
from tasks_data.reference import read_reference
from tasks_data.tf_dataset import load_dataset

# One submission holds every measure, which spares each a start of TensorFlow for each task.
DISPATCHER = """
import importlib, pathlib
complexity = importlib.import_module(pathlib.Path({choice!r}).read_text()).complexity
"""


def compute_values(names: list[str], task: Task, data: Path) -> dict[str, dict[str, float]]:
    dataset = load_dataset(data)
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for model_name, files in task.models.items():
        click.echo(f"{task.name}, {model_name}", err=True)
        model = load_model(files)
        for name in names:
            keras.utils.set_random_seed(SEED)
            measure = importlib.import_module(f"starting_kit.measures.{name}")
            values[name][model_name] = measure.complexity(model, dataset)
    return values


def timed_runs(names: list[str], task: Task, data: Path) -> Iterator[tuple[str, str, Outcome]]:
    """Yields the measure, the model and the outcome."""
    models = list(task.models)
    with TemporaryDirectory() as folder:
        choice = Path(folder, "measure")
        files = {f"{name}.py": measure_path(name).read_bytes() for name in names}
        files["complexity.py"] = DISPATCHER.format(choice=str(choice)).encode()
        with Supervisor(PlainLauncher(), Submission(files), data, Limits(), Runtime()) as slot:
            for model in (models[0], models[-1]):
                for name in names:
                    choice.write_text(name)
                    yield name, model, slot.run(task.models[model])


def print_table(
    tasks: list[str], scores: dict[str, list[float]], seconds: dict[str, list[float]]
) -> None:
    columns = [*tasks, "Mean"] if tasks else []
    click.echo(f"| {' | '.join(['Measure', *columns, 'Seconds a model'])} |")
    click.echo("|---|" + "--:|" * (len(columns) + 1))
    for name in sorted(seconds, key=lambda name: -sum(scores[name])):
        cells = [f"{s:.1f}" for s in (*scores[name], fmean(scores[name]))] if tasks else []
        click.echo(f"| {' | '.join([f'`{name}`', *cells, f'{fmean(seconds[name]):.3f}'])} |")


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.argument("measures", nargs=-1, type=click.Choice(measure_names()), metavar="[MEASURE]...")
def main(path: Path, measures: tuple[str, ...]) -> None:
    tf.debugging.disable_traceback_filtering()  # It slows every eager call.
    names = list(measures) or measure_names()
    scores: dict[str, list[float]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    with open_tasks(path) as tasks:
        for task in tasks:
            with decoded(task.train_shards) as data:
                values = compute_values(names, task, data)
                for name, model, outcome in timed_runs(names, task, data):
                    if outcome.value != values[name][model]:
                        raise click.ClickException(
                            f"{name} gave {values[name][model]} for {model}; the runner, {outcome}."
                        )
                    seconds[name].append(outcome.seconds)
            if task.reference:
                reference = {task.name: read_reference(task.reference)}
                for name in names:
                    scores[name].append(
                        score_submission(reference, {task.name: values[name]}).average
                    )
    print_table([task.name for task in tasks if task.reference], scores, seconds)


if __name__ == "__main__":
    main()
