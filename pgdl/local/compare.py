"""`pgdl compare`."""

import json
import sys
from pathlib import Path

import click

from pgdl.local.options import RunOptions, json_option, run_options
from pgdl.local.tables import print_table
from tasks_data.errors import InputError, printable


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
    """
    from pgdl.local.machine import find_submission, open_evaluator
    from pgdl.local.result import mean_seconds

    codes = {name: find_submission(name) for name in submissions}
    with open_evaluator(tasks, options) as evaluator:
        if not evaluator.references:
            raise InputError(f"{tasks} has no reference data, so nothing can be scored on it.")
        results = [evaluator.evaluate(name, code) for name, code in codes.items()]
    results.sort(key=lambda result: -result.scores.average if result.scores else 1)
    if as_json:
        click.echo(json.dumps({"measures": {result.name: result.to_json() for result in results}}))
    else:
        names, rows = list(evaluator.references), []
        for result in results:
            cells = [result.verdict.value, *[""] * len(names)]
            if scores := result.scores:
                cells = [f"{score:.2f}" for score in (scores.average, *scores.tasks.values())]
            rows.append((result.name, *cells, f"{mean_seconds(result.outcomes):.2f}"))
        print_table(("Measure", "Score", *names, "Seconds a model"), rows)
    if failures := [f"{r.name} on {r.explanation}" for r in results if r.failure]:
        sys.exit(printable("\n\n".join(failures)))
