"""The studies and their options."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tasks_data.training.families import FAMILIES
from tasks_data.training.settings import DATASETS

Command = Callable[..., None]


def _count(name: str, default: int | None, text: str, least: int = 1, most: int = 10**6) -> Any:
    kind = click.IntRange(least, most)
    return click.option(name, type=kind, default=default, metavar="N", help=text)


def _reject_nan(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if math.isnan(value):  # which lies in every range
        raise click.BadParameter("nan is not a number.")
    return value


def _require_multiple_of_4(_context: click.Context, _parameter: click.Parameter, value: int) -> int:
    if value % 4:
        raise click.BadParameter(f"{value} has no whole quarters. Give a multiple of 4.")
    return value


def _options(*own: Any, epochs: int) -> Callable[[Command], Command]:
    options = [
        click.option(
            "--out",
            type=click.Path(file_okay=False, path_type=Path),
            default="study-results",
            metavar="DIR",
            help="Where the table and the figure go.",
        ),
        click.option(
            "--dataset",
            default="digits",
            metavar="NAME",
            help=f"As in a recipe: {', '.join(DATASETS)}.",
        ),
        click.option(
            "--data",
            type=click.Path(exists=True, path_type=Path),
            help="Your own dataset, or a local copy of a public one.",
        ),
        _count("--samples", 1000, "Training examples.", least=10, most=10**9),
        _count("--test-samples", None, "Test examples.  [default: all]", most=10**9),
        _count("--image-size", None, "Resize images to this side.", least=2, most=1024),
        click.option("--family", type=click.Choice(list(FAMILIES)), default="resnet"),
        _count("--depth", 1, "Layers or blocks, as in a recipe.", most=100),
        *own,
        _count("--epochs", epochs, "For each model."),
        _count("--batch-size", 64, "For training, and for trial steps."),
        click.option(
            "--learning-rate",
            type=click.FloatRange(0, 1, min_open=True),
            default=0.001,
            callback=_reject_nan,
            metavar="RATE",
            help="Adam's.",
        ),
        _count("--seed", 0, "Draws the data, weights and batches.", least=0, most=2**32 - 1),
        _count("--threads", 1, "More change the low digits, and so the curves.", most=1024),
        click.option("--redraw", is_flag=True, help="Train nothing: draw from the table in DIR."),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_WIDTH = _count("--width", 8, "Filters or units of the first layer.", most=8192)
_LOOKS = _count("--looks", 40, "How often to measure, at most: evenly in log(epoch).", least=2)
_NOISE = click.option(
    "--label-noise",
    type=click.FloatRange(0, 1),
    default=0.1,
    callback=_reject_nan,
    metavar="SHARE",
    help="Of the training labels, drawn again at random.",
)


@click.group(context_settings={"show_default": True})
def study() -> None:
    """Watch generalization along training.

    Each study writes a CSV and a figure, and prints what it found. The defaults take a few minutes
    on one core, and download nothing.
    """


@study.command("double-descent")
@_options(
    _WIDTH,
    _NOISE,
    _LOOKS,
    _count("--lines", 500, "Examples around which the spectrum is taken."),
    _count("--toy-epochs", 10_000, "For the toy problem."),
    epochs=500,
)
def double_descent(**options: Any) -> None:
    """Errors and the spectrum by epoch, with label noise.

    Also the toy problem of spectra on and off the data manifold.
    """
    from pgdl.study.running import StudyRun
    from starting_kit.studies import double_descent, toy_problem

    run = StudyRun("double-descent", options)
    run.run_part(toy_problem, suffix="-toy", epochs=options["toy_epochs"])
    run.run_part(double_descent, looks=options["looks"], lines=options["lines"])


@study.command("bias-variance")
@_options(
    _WIDTH,
    _NOISE,
    _LOOKS,
    _count("--models", 5, "Each trains on a random half of the examples.", least=2, most=1000),
    epochs=100,
)
def bias_variance(**options: Any) -> None:
    """Bias and variance of three losses, by epoch."""
    from pgdl.study.running import StudyRun
    from starting_kit.studies import bias_variance

    run = StudyRun("bias-variance", options, samples_a_model=options["samples"] // 2)
    run.run_part(bias_variance, looks=options["looks"], models=options["models"])


@study.command("early-stopping")
@_options(_WIDTH, _NOISE, epochs=150)
def early_stopping(**options: Any) -> None:
    """Optimization variance as a rule for stopping."""
    from pgdl.study.running import StudyRun
    from starting_kit.studies import early_stopping

    StudyRun("early-stopping", options).run_part(early_stopping)


@study.command("network-size")
@_options(
    click.option(
        "--width",
        type=click.IntRange(4, 4096),
        default=8,
        callback=_require_multiple_of_4,
        metavar="N",
        help="The networks have 1/4 to 8/4 of it.",
    ),
    epochs=50,
)
def network_size(**options: Any) -> None:
    """Optimization variance and accuracy over eight widths."""
    from pgdl.study.running import StudyRun
    from starting_kit.studies import network_size

    StudyRun("network-size", options).run_part(network_size)
