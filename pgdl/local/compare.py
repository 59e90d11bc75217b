"""`pgdl compare`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pgdl.local.options import RunOptions, json_option, run_options
from pgdl.local.tables import print_table, rank_range, with_error
from tasks_data.errors import InputError, printable

if TYPE_CHECKING:
    from pgdl.local.result import Result


@click.command()
@click.argument("submissions", nargs=-1, required=True)
@click.option(
    "--tasks",
    type=click.Path(path_type=Path),
    metavar="TASKS",
    help="A task, a folder of tasks or a zip.  [default: the example public task]",
)
@run_options
@json_option
def compare(
    submissions: tuple[str, ...], tasks: Path | None, options: RunOptions, as_json: bool
) -> None:
    """Put measures side by side, the best first.

    Each is a zip, a folder, a .py file or the name of a starting-kit measure.
    "Behind" is the distance to the best, with the standard error of that difference.
    """
    from pgdl.local.machine import find_submission, open_evaluator

    codes = {name: find_submission(name) for name in submissions}
    with open_evaluator(tasks, options) as evaluator:
        if not evaluator.references:
            raise InputError(f"{tasks} has no reference data, so nothing can be scored on it.")
        results = [evaluator.evaluate(name, code) for name, code in codes.items()]
    results.sort(key=lambda result: -result.scores.average if result.scores else 1)
    standings = _standings(results)
    if as_json:
        measures = {r.name: r.to_json() | standings.get(r.name, {}) for r in results}
        click.echo(json.dumps({"measures": measures}))
    else:
        _print(results, standings, list(evaluator.references))
    if failures := [f"{r.name} on {r.explanation}" for r in results if r.failure]:
        sys.exit(printable("\n\n".join(failures)))


def _standings(best_first: Sequence["Result"]) -> dict[str, dict[str, Any]]:
    """By name, each scored measure's paired comparison with the others."""
    from scoring_program.comparison import difference_errors, rank_ranges

    estimates = [result.analysis.estimate for result in best_first if result.analysis]
    from_best = difference_errors(estimates)[0].tolist() if estimates else []
    return {
        result.name: {
            "best_rank": ranks.best,
            "worst_rank": ranks.worst,
            "ties_leader": ranks.ties_leader,
            "behind_leader": estimates[0].score - estimate.score,
            "behind_leader_error": error,
        }
        for result, estimate, ranks, error in zip(
            best_first, estimates, rank_ranges(estimates), from_best, strict=False
        )
    }


def _print(
    results: Sequence["Result"], standings: dict[str, dict[str, Any]], tasks: Sequence[str]
) -> None:
    from pgdl.local.result import mean_seconds

    rows = []
    for result in results:
        cells, notes = [result.verdict.value, *[""] * (3 + len(tasks))], []
        if analysis := result.analysis:
            standing, is_first = standings[result.name], result is results[0]
            behind = with_error(standing["behind_leader"], standing["behind_leader_error"])
            cells = [
                with_error(analysis.score, analysis.standard_error),
                f"{analysis.chance_95:.2f}",
                "" if is_first else behind,
                rank_range(standing["best_rank"], standing["worst_rank"]),
                *(with_error(task.score, task.standard_error) for task in analysis.tasks.values()),
            ]
            marks = {
                "level with the best": standing["ties_leader"] and not is_first,
                "no better than chance": analysis.within_chance,
                "reversed": any(task.diagnostics.is_reversed for task in analysis.tasks.values()),
            }
            notes = [mark for mark, applies in marks.items() if applies]
        rows.append((result.name, *cells, f"{mean_seconds(result.outcomes):.2f}", ", ".join(notes)))
    titles = ("Measure", "Score", "Chance", "Behind", "Could rank", *tasks, "Seconds a model", "")
    print_table(titles, rows)
