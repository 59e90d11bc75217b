"""`pgdl run`: runs one submission on tasks on this machine, and scores it."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgdl.local.options import RunOptions, include_option, json_option, run_options, trust_option
from pgdl.local.score_output import SCORE_TITLES, print_diagnostics, score_cells, task_cells
from pgdl.local.tables import USAGE_TITLES, print_table, usage
from tasks_data.base.errors import printable

if TYPE_CHECKING:
    from pgdl.local.result import Result


@click.command()
@click.argument("submission")
@click.argument("tasks", required=False, type=click.Path(path_type=Path))
@include_option
@run_options
@trust_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write TASK.predict files and report.html here.",
)
@json_option
def run(
    submission: str,
    tasks: Path | None,
    include: tuple[str, ...],
    options: RunOptions,
    trust_code: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Run a submission on tasks, and score it.

    SUBMISSION is a zip, a folder, a .py file or the name of a starting-kit measure.
    TASKS is a task, a folder of tasks or a zip; by default, the example public task.
    Models with no reference data are ranked by the measure instead.
    """
    from ingestion_program.contract.framework import choose_framework
    from pgdl.local.evaluator import open_evaluator
    from pgdl.local.reading import is_zip, read_named_submission
    from pgdl.local.report import write_outputs

    code = read_named_submission(submission, include)
    options = replace(options, prefers_sandbox=is_zip(submission))
    choose_framework(code.framework, options.framework, ())  # Raises if the two conflict.
    with open_evaluator(tasks, options, {submission: code}, trust_code) as evaluator:
        if out:
            out.mkdir(parents=True, exist_ok=True)
        result = evaluator.evaluate(submission)
    page = out and write_outputs(result, out)  # First, as a closed pipe ends the printing.
    if as_json:
        click.echo(json.dumps(result.to_json()))
    elif not result.failure:
        _print(result)
    if page:
        click.echo(printable(f"Wrote {page}."), err=True)
    if result.failure:
        sys.exit(printable(result.explanation))


def _print(result: "Result") -> None:
    analysis, rows = result.analysis, []
    for name, task in result.tasks.items():
        cells = task_cells(analysis.tasks[name]) if analysis else ("none",)
        used = usage(list(task.outcomes.values()), result.limits)
        rows.append((name, str(len(task.outcomes)), *used, *cells))
    titles = ("Task", "Models", *USAGE_TITLES)
    if analysis:
        average = ("Average", "", "", "", *score_cells(analysis))
        print_table((*titles, *SCORE_TITLES), [*rows, average])
        print_diagnostics(analysis)
    else:
        print_table((*titles, "Score"), rows)
        _print_rankings(result)


def _print_rankings(result: "Result") -> None:
    from pgdl.local.result import ranking, ties

    for name, task in result.tasks.items():
        click.echo(printable(f"\n{name} has no reference data. The smallest predicted gap first:"))
        values, names = task.values, result.model_names[name]
        places = (
            (str(place), names.get(model, model), f"{values[model]:.6g}")
            for place, model in enumerate(ranking(task), 1)
        )
        print_table(("Rank", "Model", "Value"), places, words=2)
        if remark := ties(task).remark:
            click.echo(remark)
