"""The options of the studies."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from pgdl.options import framework_option
from tasks_data.training.families import FAMILIES
from tasks_data.training.settings import DATASETS, Hyperparameters

Command = Callable[..., None]


def count(name: str, default: int | None, text: str, least: int = 1, most: int = 10**6) -> Any:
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


def _decorator(options: list[Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _reject_any_nan(
    context: click.Context, parameter: click.Parameter, values: tuple[float, ...]
) -> tuple[float, ...]:
    return tuple(_reject_nan(context, parameter, value) for value in values)


def run_options(*own: Any) -> Callable[[Command], Command]:
    """A command's own options, and those that every study has."""
    out = click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default="study-results",
        metavar="DIR",
        help="Where the table and the figure go.",
    )
    return _decorator(
        [
            out,
            *own,
            count("--seeds", 3, "How many runs. The summary has their mean and spread.", most=1000),
            count("--seed", 0, "The first. Each draws data, weights and batches.", 0, 2**32 - 1),
            framework_option("To train with.  [default: tensorflow, if it is installed]"),
            count("--threads", 1, "More change the low digits, and so the curves.", most=1024),
            click.option("--redraw", is_flag=True, help="Train nothing: draw from DIR's table."),
        ]
    )


def experiment_options(*own: Any, epochs: int) -> Callable[[Command], Command]:
    """The options of a study that trains on a dataset."""
    augmentations = get_args(Hyperparameters.model_fields["augmentation"].annotation)
    return run_options(
        click.option(
            "--dataset",
            metavar="NAME",
            help=f"As in a recipe: {', '.join(DATASETS)}.  [default: see below]",
        ),
        click.option(
            "--data",
            type=click.Path(exists=True, path_type=Path),
            help="Your own dataset, or a local copy of a public one.",
        ),
        count("--samples", 1000, "Training examples.", least=10, most=10**9),
        count("--test-samples", None, "Test examples.  [default: all]", most=10**9),
        count("--image-size", None, "Resize images to this side.", least=2, most=1024),
        click.option("--family", type=click.Choice(list(FAMILIES)), default="resnet"),
        count("--depth", 1, "Layers or blocks, as in a recipe.", most=100),
        click.option(
            "--batch-norm/--no-batch-norm", default=None, help="[default: as the family has it]"
        ),
        *own,
        count("--epochs", epochs, "For each model."),
        count("--batch-size", 64, "For training, and for trial steps."),
        click.option(
            "--learning-rate",
            type=click.FloatRange(0, 1, min_open=True),
            default=0.001,
            callback=_reject_nan,
            metavar="RATE",
            help="Adam's.",
        ),
        click.option(
            "--augmentation",
            type=click.Choice(augmentations),
            default="none",
            help="Of training images, as in a recipe.",
        ),
    )


WIDTH = count("--width", 8, "Filters or units of the first layer.", most=8192)
WIDTH_IN_QUARTERS = click.option(
    "--width",
    type=click.IntRange(4, 4096),
    default=8,
    callback=_require_multiple_of_4,
    metavar="N",
    help="The networks have 1/4 to 8/4 of it.",
)
LOOKS = count("--looks", 40, "How often to measure, at most: evenly in log(epoch).", least=2)
NOISE = click.option(
    "--label-noise",
    type=click.FloatRange(0, 1),
    default=0.1,
    callback=_reject_nan,
    metavar="SHARE",
    help="Of the training labels, drawn again at random.",
)
TOY_DEPTHS = click.option(
    "--depth",
    type=click.IntRange(1, 100),
    multiple=True,
    default=[2, 3, 4],
    metavar="N",
    help="Hidden layers. Repeat it for several.",
)
TOY_SEPARATIONS = click.option(
    "--separation",
    type=click.FloatRange(0, 100, min_open=True),
    multiple=True,
    default=[0.1, 0.4, 1.6],
    callback=_reject_any_nan,
    metavar="DISTANCE",
    help="Between the classes' lines, which are 2 long. Repeat it for several.",
)
