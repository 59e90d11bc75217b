"""The options of the commands that run a submission on this machine."""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import click

from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes.base import SANDBOX_KINDS
from pgdl.options import framework_option, test_size_option
from tasks_data.runtime.frameworks import Framework


@dataclass(frozen=True)
class RunOptions:
    """How to run a submission. `prefers_sandbox` is set for code that may be someone else's.

    `trusts_tasks` lets the tasks' code run without a sandbox, and `untrusted_tasks` need one.
    With `terminal`, a descriptor for its output, the submission runs under the debugger.
    """

    sandbox: str | None
    limits: Limits
    jobs: int | None
    framework: Framework | None = None
    prefers_sandbox: bool = False
    trusts_tasks: bool = False
    untrusted_tasks: tuple[str, ...] = ()
    terminal: int | None = None


@dataclass(frozen=True)
class Experiment:
    """What `run` and `compare` are to compute, and where to save it, as the user wrote it."""

    parameters: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    limit: int | None = None
    keep_going: bool = False
    test_size: int | None = None
    out: Path | None = None
    resume: bool = False


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if not 0 < value < math.inf:
        raise click.BadParameter("It must be a number of seconds above 0.")
    return value


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those options to a command, which gets them as its argument `options`."""

    @framework_option(
        "For a submission that imports neither.  [default: tensorflow, if it is installed]"
    )
    @click.option(
        "--sandbox",
        type=click.Choice(SANDBOX_KINDS),
        help="none is for your own code.  [default: PGDL_SANDBOX; else one that works for a zip]",
    )
    @click.option(
        "--time-limit",
        type=float,
        default=Limits.time_seconds,
        callback=_finite,
        metavar="SECONDS",
        show_default=True,
        help="For each model.",
    )
    @click.option(
        "--memory-limit",
        type=click.IntRange(1),
        default=Limits.memory_mb,
        metavar="MB",
        show_default=True,
        help="For each model.",
    )
    @click.option(
        "--jobs",
        type=click.IntRange(1),
        metavar="N",
        help="Run N models at once, on the CPU.  [default: one for each GPU, or else each core]",
    )
    @functools.wraps(command)
    def with_options(
        framework: Framework | None,
        sandbox: str | None,
        time_limit: float,
        memory_limit: int,
        jobs: int | None,
        **others: Any,
    ) -> None:
        limits = Limits(time_seconds=time_limit, memory_mb=memory_limit)
        command(options=RunOptions(sandbox, limits, jobs, framework), **others)

    return with_options


def experiment_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those options, as the argument `experiment`. It goes below `run_options`."""

    @click.option(
        "--param",
        "parameters",
        multiple=True,
        metavar="NAME=V,V",
        help="A keyword argument for complexity, with a row for each combination; may be repeated.",
    )
    @click.option(
        "--seed",
        "seeds",
        multiple=True,
        metavar="S,S",
        help="Run with each of these seeds, and give the spread.",
    )
    @click.option(
        "--model",
        "models",
        multiple=True,
        metavar="M",
        help="Only this model, such as model_7, 7 or TASK/7; may be repeated.",
    )
    @click.option(
        "--limit", type=click.IntRange(1), metavar="N", help="Only each task's first N models."
    )
    @click.option("--keep-going", is_flag=True, help="Run the other models after a failure.")
    @click.option(
        "--debug",
        is_flag=True,
        help="Run in this terminal with no limits. breakpoint() or an exception opens pdb.",
    )
    @test_size_option
    @click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Save each value here as it comes; then the report, tables, figures and a record.",
    )
    @click.option("--resume", is_flag=True, help="Go on from the values that are saved in --out.")
    @functools.wraps(command)
    def with_options(options: RunOptions, debug: bool, **others: Any) -> None:
        experiment = Experiment(**{each.name: others.pop(each.name) for each in fields(Experiment)})
        if experiment.resume and not experiment.out:
            raise click.UsageError("--resume needs the --out of the run that it continues.")
        if debug:
            limits = Limits(time_seconds=math.inf, memory_mb=sys.maxsize)
            options = replace(options, limits=limits, terminal=2 if others["as_json"] else 1)
        command(options=options, experiment=experiment, **others)

    return with_options
