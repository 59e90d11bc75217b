"""`pgdl run`: its arguments. The work is in `pgdl.local_run`."""

import math
from pathlib import Path

import click

from ingestion_program.limits import Limits
from pgdl.results import json_option


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if not 0 < value < math.inf:
        raise click.BadParameter("It must be a number of seconds above 0.")
    return value


@click.command()
@click.argument("submission")
@click.argument("tasks", type=click.Path(path_type=Path))
@click.option(
    "--sandbox",
    type=click.Choice(["docker", "bubblewrap", "none"]),
    help="none is for your own code.  [default: PGDL_SANDBOX, or none]",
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
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write TASK.predict files here.",
)
@json_option
def run(
    submission: str,
    tasks: Path,
    sandbox: str | None,
    time_limit: float,
    memory_limit: int,
    jobs: int | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Run a submission on tasks, and score it.

    SUBMISSION is a zip, a folder, a .py file or the name of a starting-kit measure.
    TASKS is a task, a folder of tasks or a zip.
    """
    from pgdl.local_run import find_submission, run_locally
    from worker.settings import WorkerSettings

    settings = WorkerSettings.load(**({"sandbox": sandbox} if sandbox else {}))
    if "sandbox" not in settings.model_fields_set:
        settings.sandbox = "none"
    limits = Limits(time_seconds=time_limit, memory_mb=memory_limit)
    run_locally(find_submission(submission), tasks, settings, limits, jobs, out, as_json=as_json)
