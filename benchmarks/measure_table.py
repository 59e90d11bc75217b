"""Scores and times the kit's measures on tasks, and prints the figures of docs/measures.md.

python benchmarks/measure_table.py TASKS [MEASURE ...] [--errors]

Values are computed in this process, which loads each model once. Times come from the runner, with
a fresh process for each run, on each task's first and last model; it must give the same values.
There the measures take turns, so that a busy machine slows them alike.
"""

import os

from tasks_data.runtime.environment import Runtime

os.environ.update(Runtime().environment(), CUDA_VISIBLE_DEVICES="")

import importlib
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click
import tensorflow as tf
import tf_keras as keras
from scipy.stats import kendalltau

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.inside.repeatable import SEED
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.supervisor import Supervisor
from scoring_program.analysis import analyse_submission
from scoring_program.scores import score_submission
from starting_kit.catalog import measure_names, measure_path
from tasks_data.reference import read_reference
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import Task, open_tasks
from tasks_data.tensorflow.dataset import load_dataset
from tasks_data.tensorflow.model import load_model

# One submission holds every measure, which spares each a start of TensorFlow for each task.
DISPATCHER = """
import importlib, pathlib
complexity = importlib.import_module(pathlib.Path({choice!r}).read_text()).complexity
"""


def compute_values(
    names: list[str], task: Task, data: Path
) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """Each measure's values, and its CPU seconds a model."""
    dataset = load_dataset(data)
    values: dict[str, dict[str, float]] = defaultdict(dict)
    seconds = dict.fromkeys(names, 0.0)
    for model_name, files in task.models.items():
        click.echo(f"{task.name}, {model_name}", err=True)
        model = load_model(files)
        for name in names:
            keras.utils.set_random_seed(SEED)
            measure = importlib.import_module(f"starting_kit.measures.{name}")
            start = time.process_time()
            values[name][model_name] = measure.complexity(model, dataset)
            seconds[name] += (time.process_time() - start) / len(task.models)
    return values, seconds


def timed_runs(names: list[str], task: Task, data: Path) -> Iterator[tuple[str, str, Outcome]]:
    """Yields the measure, the model and the outcome."""
    models = list(task.models)
    with TemporaryDirectory() as folder:
        choice = Path(folder, "measure")
        files = {f"{name}.py": measure_path(name).read_bytes() for name in names}
        files["complexity.py"] = DISPATCHER.format(choice=str(choice)).encode()
        with Supervisor(PlainLauncher(), SubmissionFiles(files), data, Limits(), Runtime()) as slot:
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


def print_errors(names: list[str], task: Task) -> None:
    if task.reference is None:
        raise click.ClickException(f"{task.name} has no reference data.")
    reference = {task.name: read_reference(task.reference)}
    with decoded(task) as data:
        values, seconds = compute_values(names, task, data)
    figures = {n: analyse_submission(reference, {task.name: values[n]}) for n in names}
    click.echo(f"| Measure | {task.name} | Chance level | Kendall's τ | CPU seconds a model |")
    click.echo("|---|--:|--:|--:|--:|")
    for name in sorted(names, key=lambda name: -figures[name].score):
        figure = figures[name].tasks[task.name]
        tau = kendalltau(list(values[name].values()), reference[task.name].gaps).statistic
        click.echo(
            f"| `{name}` | {figure.score:.1f} ± {figure.standard_error:.1f} "
            f"| {figure.chance_95:.1f} | {tau:.2f} | {seconds[name]:.2f} |"
        )


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.argument("measures", nargs=-1, type=click.Choice(measure_names()), metavar="[MEASURE]...")
@click.option("--errors", is_flag=True, help="A table for each task, with standard errors.")
def main(path: Path, measures: tuple[str, ...], errors: bool) -> None:
    tf.debugging.disable_traceback_filtering()  # It slows every eager call.
    names = list(measures) or measure_names()
    if errors:
        with open_tasks(path) as tasks:
            for task in tasks:
                print_errors(names, task)
        return
    scores: dict[str, list[float]] = defaultdict(list)
    seconds: dict[str, list[float]] = defaultdict(list)
    with open_tasks(path) as tasks:
        for task in tasks:
            with decoded(task) as data:
                values, _ = compute_values(names, task, data)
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
