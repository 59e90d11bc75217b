"""Runs the kit's measures on both frameworks, and prints the figures of docs/measures.md.

python benchmarks/framework_agreement.py [TASKS ...] [--measure MEASURE ...]

Without TASKS it takes the example task. Both frameworks run in this process, on one thread, and
take turns on each model. Where values differ by more than 1e-3, TensorFlow runs again under
another global seed, to show how well it agrees with itself.
"""

import os

from tasks_data.runtime.environment import Runtime

os.environ.update(Runtime().environment(), CUDA_VISIBLE_DEVICES="")

import importlib
import time
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
import tensorflow as tf
import tf_keras as keras
import torch
from scipy.stats import kendalltau

from starting_kit import load_task
from starting_kit.catalog import measure_names
from starting_kit.example_task import example_task
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import open_tasks

TOLERANCE = 1e-3


@dataclass
class Comparison:
    """One measure's results. By task, `values` has (TensorFlow, PyTorch, TensorFlow again) rows."""

    values: dict[str, list[tuple[float, float, float]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def row(self) -> str:
        tasks = [np.array(rows).T for rows in self.values.values()]
        first, second, _ = np.concatenate(tasks, axis=1)
        differences = list(map(difference, first, second))
        agreeing = sum(one <= TOLERANCE for one in differences)
        across, itself = (
            min(rank_agreement(task[0], task[other]) for task in tasks) for other in (1, 2)
        )
        return (
            f"{agreeing} of {len(first)} | {max(differences):.0e} | {across:.3f} | {itself:.3f} | "
            + " | ".join(f"{seconds / len(first):.3f}" for seconds in self.seconds)
        )


def difference(a: float, b: float) -> float:
    return 0.0 if a == b else abs(a - b) / max(abs(a), abs(b))


def rank_agreement(a: np.ndarray, b: np.ndarray) -> float:
    return 1.0 if np.array_equal(a, b) else float(kendalltau(a, b).statistic)


def timed(measure: str, model: Any, dataset: Any, seed: int = 0) -> tuple[float, float]:
    """The value, and the CPU seconds that it took."""
    complexity = importlib.import_module(f"starting_kit.measures.{measure}").complexity
    keras.utils.set_random_seed(seed)
    torch.manual_seed(seed)
    start = time.process_time()
    return complexity(model, dataset), time.process_time() - start


def compare(path: Path, name: str, comparisons: dict[str, Comparison]) -> None:
    tasks = [load_task(path, name, framework) for framework in Framework]
    for model in tasks[0].models:
        click.echo(f"{name}, {model}", err=True)
        on_tensorflow, on_torch = ((task.models[model], task.dataset) for task in tasks)
        for measure, comparison in comparisons.items():
            try:
                first, first_seconds = timed(measure, *on_tensorflow)
            except ValueError as error:  # It needs images, or initial weights.
                click.echo(f"  {error}", err=True)
                continue
            second, second_seconds = timed(measure, *on_torch)
            agrees = difference(first, second) <= TOLERANCE
            again = first if agrees else timed(measure, *on_tensorflow, seed=1)[0]
            if not agrees:
                click.echo(f"  {measure}: {first:.6g} and {second:.6g}", err=True)
            comparison.values[name].append((first, second, again))
            comparison.seconds += (first_seconds, second_seconds)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[TASKS]")
@click.option("--measure", "measures", multiple=True, type=click.Choice(measure_names()))
def main(paths: tuple[Path, ...], measures: tuple[str, ...]) -> None:
    tf.debugging.disable_traceback_filtering()  # It slows every eager call.
    torch.set_flush_denormal(True)  # As in the sandbox.
    warnings.filterwarnings("ignore", "CUDA initialization")  # PyTorch's, beside TensorFlow.
    comparisons = {measure: Comparison() for measure in measures or measure_names()}
    for path in paths or [example_task()]:
        with open_tasks(path) as tasks:
            for task in tasks:
                compare(path, task.name, comparisons)
    click.echo(
        "| Measure | Models within 1e-3 | Largest difference | Lowest τ | TensorFlow with itself "
        "| TensorFlow's seconds | PyTorch's seconds |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for measure, comparison in comparisons.items():
        if comparison.values:
            click.echo(f"| `{measure}` | {comparison.row()} |")


if __name__ == "__main__":
    main()
