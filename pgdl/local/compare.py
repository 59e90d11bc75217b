"""`pgdl compare`: scores several submissions on the same tasks, and ranks them."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgdl.local.options import RunOptions, include_option, json_option, run_options, trust_option
from pgdl.local.score_output import short_remarks
from pgdl.local.tables import print_table, rank_range, with_error
from tasks_data.base.errors import InputError, printable

if TYPE_CHECKING:
    from pgdl.local.result import Result
    from scoring_program.comparison import RankSummary


@click.command()
@click.argument("submissions", nargs=-1, required=True)
@click.option(
    "--tasks",
    type=click.Path(path_type=Path),
    metavar="TASKS",
    help="A task, a folder of tasks or a zip.  [default: the example public task]",
)
@include_option
@run_options
@trust_option
@json_option
def compare(
    submissions: tuple[str, ...],
    tasks: Path | None,
    include: tuple[str, ...],
    options: RunOptions,
    trust_code: bool,
    as_json: bool,
) -> None:
    """Put measures side by side, the best first.

    Each is a zip, a folder, a .py file or the name of a starting-kit measure.
    "Behind" is the distance to the best, with the standard error of that difference.
    """
    from pgdl.local.evaluator import open_evaluator
    from pgdl.local.reading import is_zip, read_named_submission
    from scoring_program.comparison import summarize_ranks

    codes = {name: read_named_submission(name, include) for name in submissions}
    options = replace(options, prefers_sandbox=any(map(is_zip, submissions)))
    with open_evaluator(tasks, options, codes, trust_code) as evaluator:
        if not evaluator.references:
            raise InputError(f"{tasks} has no reference data, so nothing can be scored on it.")
        results = [evaluator.evaluate(name) for name in codes]
    results.sort(key=lambda result: -result.analysis.score if result.analysis else 1)
    summaries = summarize_ranks({r.name: r.analysis.estimate for r in results if r.analysis})
    if as_json:
        measures = {r.name: r.to_json() for r in results}
        for name, summary in summaries.items():
            measures[name] |= asdict(summary)
        click.echo(json.dumps({"measures": measures}))
    else:
        _print(results, summaries, list(evaluator.references))
    if failures := [f"{r.name} on {r.explanation}" for r in results if r.failure]:
        sys.exit(printable("\n\n".join(failures)))


def _print(
    results: Sequence["Result"], summaries: dict[str, "RankSummary"], tasks: Sequence[str]
) -> None:
    from pgdl.local.result import mean_seconds

    rows, is_mixed = [], len({result.framework for result in results}) > 1
    for result in results:
        cells, notes = [result.verdict.value, *[""] * (3 + len(tasks))], []
        if analysis := result.analysis:
            summary, is_first = summaries[result.name], result is results[0]
            behind = with_error(summary.behind_leader, summary.behind_leader_error)
            cells = [
                with_error(analysis.score, analysis.standard_error),
                f"{analysis.chance_95:.2f}",
                "" if is_first else behind,
                rank_range(summary.best_rank, summary.worst_rank),
                *(with_error(task.score, task.standard_error) for task in analysis.tasks.values()),
            ]
            notes = ["level with the best"] if summary.ties_leader and not is_first else []
            notes += short_remarks(analysis)
        name = f"{result.name} ({result.framework.label})" if is_mixed else result.name
        rows.append((name, *cells, f"{mean_seconds(result.outcomes):.2f}", ", ".join(notes)))
    titles = ("Measure", "Score", "Chance", "Behind", "Could rank", *tasks, "Seconds a model", "")
    print_table(titles, rows)
