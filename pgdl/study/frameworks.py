"""Chooses the framework that a study trains with, and loads that one only."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ingestion_program.inside.libraries import without_logs
from ingestion_program.sandboxes.gpus import wanted_gpus
from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework, default_framework, require_installed
from tasks_data.tensorflow.cuda import load_cuda_libraries, why_no_gpu


def choose_framework(requested: Framework | None) -> Framework:
    """The one requested, or else the first that is installed."""
    framework = requested or default_framework()
    require_installed(framework)
    return framework


@contextmanager
def training_with(framework: Framework, threads: int) -> Iterator[None]:
    """Loads the framework, and prints the reason if the machine has a GPU that it cannot use."""
    os.environ.update(Runtime(threads=threads).environment())
    try:
        is_gpu, problem = bool(wanted_gpus(None)), None
    except InputError as error:
        is_gpu, problem = False, str(error)
    prepare = _torch if framework is Framework.TORCH else _tensorflow
    with prepare(threads, is_gpu) as own_problem:
        if reason := problem or own_problem:
            click.echo(
                f"Training on the CPU, as {framework.label} finds no GPU. {reason}", err=True
            )
        yield


@contextmanager
def _torch(threads: int, is_gpu: bool) -> Iterator[str | None]:
    from starting_kit.studies.torch.device import prepared_device

    with prepared_device(threads, is_gpu) as problem:
        yield problem


@contextmanager
def _tensorflow(_threads: int, is_gpu: bool) -> Iterator[str | None]:
    load_cuda_libraries()
    with without_logs():
        importlib.import_module("tensorflow")
    from tasks_data.training.tensorflow.device import has_gpu

    yield why_no_gpu() if is_gpu and not has_gpu() else None
