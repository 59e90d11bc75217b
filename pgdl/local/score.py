"""`pgdl score`: scores .predict files against reference data."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, cast

import click

from ingestion_program.contract.verdicts import Verdict
from pgdl.local.score_output import (
    SCORE_TITLES,
    print_diagnostics,
    print_rank_statistics,
    score_cells,
    task_cells,
)
from pgdl.options import json_option, test_size_option
from pgdl.terminal import echo, print_table
from tasks_data.base.errors import listing, printable

if TYPE_CHECKING:
    from scoring_program.scores import Scores


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("predictions", type=click.Path(path_type=Path))
@test_size_option
@json_option
def score(reference: Path, predictions: Path, test_size: int | None, as_json: bool) -> None:
    """Score TASK.predict files against reference data.

    Both may be folders or zips. Every task and every model must be there.
    Each score has its standard error, and the level that chance exceeds one time in twenty.
    """
    from scoring_program.measure_comparison import sign_error_notes
    from scoring_program.measure_statistics import measure_statistics
    from scoring_program.progress import show_progress
    from scoring_program.scores import score_submission
    from tasks_data.predictions import read_predictions
    from tasks_data.reference import read_references

    references, values = read_references(reference), read_predictions(predictions)
    scores = score_submission(references, values)
    if scores.out_of_time:
        _report_overrun(scores, values, as_json)
    sizes = dict.fromkeys(references, test_size) if test_size else {}
    with show_progress():
        found = measure_statistics(references, cast("dict[str, dict[str, float]]", values), sizes)
    if as_json:
        tasks = {n: task.to_json() | {"values": values[n]} for n, task in found.tasks.items()}
        click.echo(json.dumps({"verdict": Verdict.OK, **found.to_json(), "tasks": tasks}))
    elif analysis := found.official:
        rows = [(name, *task_cells(task)) for name, task in analysis.tasks.items()]
        print_table(("Task", *SCORE_TITLES), [*rows, ("Average", *score_cells(analysis))])
        print_diagnostics(analysis)
        print_rank_statistics(found)
        if test_size or any(task.has_repeats for task in references.values()):
            for line in sign_error_notes(references, sizes, [found]):
                echo(line)


def _report_overrun(scores: "Scores", values: Mapping[str, object], as_json: bool) -> NoReturn:
    if as_json:
        no_statistics = dict.fromkeys(("standard_error", "chance_95", "negated_score"))
        tasks = {
            n: {"score": s, **no_statistics, "values": values[n]} for n, s in scores.tasks.items()
        }
        document = {
            "verdict": Verdict.TIME_LIMIT,
            "score": scores.average,
            **no_statistics,
            "tasks": tasks,
        }
        click.echo(json.dumps(document))
    else:
        rows = [*scores.tasks.items(), ("Average", scores.average)]
        print_table(("Task", "Score"), ((name, f"{number:.2f}") for name, number in rows))
    late = printable(listing(scores.out_of_time))
    sys.exit(f"The time budget was exceeded in {late}, so the average is 0.")
