"""Runs a submission on this machine, with the worker's own supervisor and sandboxes."""

import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
from rich.progress import Progress, TaskID

from ingestion_program.limits import Limits
from ingestion_program.runner import TaskResult, run_task
from ingestion_program.sandbox import SandboxError
from ingestion_program.submission import Submission, read_submission
from ingestion_program.verdicts import Outcome, Verdict
from pgdl.logs import log_to_standard_error
from pgdl.progress import progress_bar
from pgdl.results import report
from scoring_program.scores import score_submission
from starting_kit.catalog import measure_path
from tasks_data.errors import InputError, listing, printable
from tasks_data.layout import Task, open_tasks
from tasks_data.predictions import write_predictions
from tasks_data.reference import Reference, read_reference
from worker.launchers.choice import Launchers
from worker.settings import WorkerSettings
from worker.slots import open_slots


def find_submission(name: str) -> Submission:
    if Path(name).exists() or not name.isidentifier():
        return read_submission(Path(name))
    try:
        return read_submission(measure_path(name))
    except InputError as error:
        raise InputError(f"There is no file or folder {name!r}. {error}") from error


def run_locally(
    submission: Submission,
    path: Path,
    settings: WorkerSettings,
    limits: Limits,
    jobs: int | None,
    out: Path | None,
    *,
    as_json: bool,
) -> None:
    log_to_standard_error()
    launchers = Launchers(settings, f"run-{secrets.token_hex(4)}", hidden=[path])
    kind = launchers.choose()
    results: dict[str, TaskResult] = {}
    with open_tasks(path) as tasks:
        references = _references(tasks)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        with open_slots(launchers, kind, count=jobs) as slots, progress_bar() as bar:
            for task in tasks:
                row = bar.add_task(printable(task.name), total=len(task.models))
                result = results[task.name] = run_task(
                    submission, task, slots, limits, settings.runtime, partial(_show, bar, row)
                )
                if result.failure:
                    break
                if out:
                    write_predictions(out, task.name, result.values)
    _conclude(results, references, as_json)


def _references(tasks: Sequence[Task]) -> dict[str, Reference]:
    """Refuses now what could not be scored after hours. Tasks with no answers can still be run."""
    references = {task.name: read_reference(task.reference) for task in tasks if task.reference}
    if references:
        if lacking := [task.name for task in tasks if not task.reference]:
            raise InputError(f"These tasks have no reference data: {listing(lacking)}.")
        score_submission(references, {task.name: dict.fromkeys(task.models, 0.0) for task in tasks})
    return references


def _show(bar: Progress, row: TaskID, model: str, outcome: Outcome) -> None:
    for line in outcome.log.splitlines():
        bar.console.print(printable(f"{model}: {line}"))
    bar.advance(row, outcome.verdict is Verdict.OK)


def _conclude(
    results: dict[str, TaskResult], references: dict[str, Reference], as_json: bool
) -> None:
    values = {name: result.values for name, result in results.items()}
    name, last = list(results.items())[-1]
    conclude = partial(report, values=values, as_json=as_json, runtime=last.runtime)
    if last.failure:
        model, outcome = last.failure
        if outcome.verdict.is_our_fault:
            raise SandboxError(f"{name}, {model}: {outcome.error}")
        lines = (
            f"{name}, {model}: {outcome.verdict.label}.",
            outcome.error,
            outcome.verdict.advice,
        )
        click.echo(printable("\n".join(lines)), err=True)
        conclude(outcome.verdict, task_scores={}, average=None, error=outcome.error)
    elif references:
        scores = score_submission(references, values)
        conclude(Verdict.OK, task_scores=scores.tasks, average=scores.average)
    else:
        click.echo("There is no reference data, so these values have no score.", err=True)
        conclude(Verdict.OK, task_scores={}, average=None)
