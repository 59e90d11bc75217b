"""Runs a study and writes its files. Its options are validated before any training."""

import importlib
import os
import re
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import click

from ingestion_program.sandboxes.gpus import wanted_gpus
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Results
from tasks_data.base.errors import InputError, printable
from tasks_data.base.progress import progress_bar
from tasks_data.readers.documents import validate
from tasks_data.runtime.environment import Runtime
from tasks_data.tensorflow.cuda import load_cuda_libraries, why_no_gpu
from tasks_data.training.settings import Data, Hyperparameters

_DATA_OPTIONS = {
    "dataset": "dataset",
    "path": "data",
    "train_size": "samples",
    "test_size": "test_samples",
    "image_size": "image_size",
    "label_noise": "label_noise",
    "seed": "seed",
}
"""A recipe's keys under `data`, and the options that stand for them."""


class StudyRun:
    """One run of a study. Making it validates the options and, unless redrawing, loads the data."""

    def __init__(
        self, name: str, options: dict[str, Any], samples_a_model: int | None = None
    ) -> None:
        self._name, self._folder = name, options["out"]
        self._settings = {k: v for k, v in options.items() if k not in ("out", "redraw")}
        self._experiment = None
        if options["redraw"]:
            return
        Results(self._folder, name).require_unused()
        samples = samples_a_model or options["samples"]
        if options["batch_size"] >= samples:
            raise InputError(f"--batch-size must be below the {samples:,} examples of a model.")
        os.environ.update(Runtime(threads=options["threads"]).environment())
        self._experiment = _experiment(options)
        load_cuda_libraries()
        _load_tensorflow_quietly()
        _explain_unused_gpu()

    def run_part(self, study: ModuleType, suffix: str = "", **sizes: int) -> None:
        """Writes one table and its figure, using a module with `measure`, `summary` and `draw`."""
        name = self._name + suffix
        results = Results(self._folder, name)
        if self._experiment:
            with progress_bar() as progress:

                def track(steps: Sequence[int]) -> Iterator[int]:
                    yield from progress.track(steps, description=name)

                results.record(study.measure(self._experiment, track, **sizes), self._settings)
        for line in results.present(study.draw, study.summary):
            click.echo(line)
        wrote = results.figure if not self._experiment else f"{results.table} and {results.figure}"
        click.echo(printable(f"Wrote {wrote}."), err=True)


def _load_tensorflow_quietly() -> None:
    """Imports TensorFlow with standard error silenced, as it prints there at any log level."""
    terminal, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        importlib.import_module("tensorflow")
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
        os.close(nowhere)


def _explain_unused_gpu() -> None:
    """Prints the reason if the machine has a GPU that TensorFlow cannot use."""
    from tasks_data.training.tensorflow.device import has_gpu

    try:
        reason = why_no_gpu() if wanted_gpus(None) and not has_gpu() else None
    except InputError as error:
        reason = str(error)
    if reason:
        click.echo(f"Training on the CPU, as TensorFlow finds no GPU. {reason}", err=True)


def _experiment(options: dict[str, Any]) -> Experiment:
    point = Hyperparameters(
        **{name: options[name] for name in ("width", "depth", "batch_size", "learning_rate")}
    )
    keys = {key: options[name] for key, name in _DATA_OPTIONS.items() if name in options}
    try:
        data = validate(keys, Data, "data")
        return Experiment.on(data, options["family"], point, options["epochs"])
    except InputError as error:
        raise InputError(_with_option_names(str(error))) from error


def _with_option_names(message: str) -> str:
    """A message about a recipe's keys, reworded for the command line."""
    key = rf"(?<!\S)data(?:\.|: )({'|'.join(_DATA_OPTIONS)})\b"
    return re.sub(key, lambda match: "--" + _DATA_OPTIONS[match[1]].replace("_", "-"), message)
