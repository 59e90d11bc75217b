"""The options that the local commands share."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes.base import SANDBOX_KINDS
from tasks_data.runtime.frameworks import Framework

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
trust_option = click.option(
    "--trust-code",
    is_flag=True,
    help="The code of a PyTorch task that you did not import may run without a sandbox.",
)
include_option = click.option(
    "--include",
    multiple=True,
    metavar="PATH",
    help="A hidden file, environment or tracker's folder to take all the same; may be repeated.",
)


@dataclass(frozen=True)
class RunOptions:
    """How to run a submission. `prefers_sandbox` is set for code that may be someone else's.

    `trusts_tasks` lets the tasks' code run without a sandbox, and `untrusted_tasks` need one.
    """

    sandbox: str | None
    limits: Limits
    jobs: int | None
    framework: Framework | None = None
    prefers_sandbox: bool = False
    trusts_tasks: bool = False
    untrusted_tasks: tuple[str, ...] = ()


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if not 0 < value < math.inf:
        raise click.BadParameter("It must be a number of seconds above 0.")
    return value


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those options to a command, which gets them as its argument `options`."""

    @click.option(
        "--framework",
        type=click.Choice([framework.value for framework in Framework]),
        help="For a submission that imports neither.  [default: tensorflow, if it is installed]",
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
        framework: str | None,
        sandbox: str | None,
        time_limit: float,
        memory_limit: int,
        jobs: int | None,
        **others: Any,
    ) -> None:
        limits = Limits(time_seconds=time_limit, memory_mb=memory_limit)
        chosen = Framework(framework) if framework else None
        command(options=RunOptions(sandbox, limits, jobs, chosen), **others)

    return with_options
