"""`pgdl score`."""

import json
import sys
from pathlib import Path

import click

from ingestion_program.verdicts import Verdict
from pgdl.local.options import json_option
from pgdl.local.tables import print_table
from tasks_data.errors import listing, printable


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("predictions", type=click.Path(path_type=Path))
@json_option
def score(reference: Path, predictions: Path, as_json: bool) -> None:
    """Score TASK.predict files against reference data.

    Both may be folders or zips. Every task and every model must be there.
    """
    from scoring_program.scores import score_submission
    from tasks_data.predictions import read_predictions
    from tasks_data.reference import read_references

    references, values = read_references(reference), read_predictions(predictions)
    scores = score_submission(references, values)
    if as_json:
        verdict = Verdict.TIME_LIMIT if scores.out_of_time else Verdict.OK
        tasks = {name: {"score": s, "values": values[name]} for name, s in scores.tasks.items()}
        click.echo(json.dumps({"verdict": verdict, "score": scores.average, "tasks": tasks}))
    else:
        rows = [*scores.tasks.items(), ("Average", scores.average)]
        print_table(("Task", "Score"), ((name, f"{number:.2f}") for name, number in rows))
    if scores.out_of_time:
        late = printable(listing(scores.out_of_time))
        sys.exit(f"The time budget was exceeded in {late}, so the average is 0.")
