"""The scoring program of 2020, with its arguments and its files.

\b
score.py REFERENCE PREDICTIONS OUTPUT
score.py INPUT OUTPUT                    CodaLab's form, with INPUT/ref and INPUT/res
"""

import html
import sys
from pathlib import Path

if not __package__:  # Run as a script, from a checkout that need not be installed.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

import click

from scoring_program.scores import Scores, score_submission
from tasks_data.base.errors import exit_on_bad_input
from tasks_data.base.terminal import replace_unencodable_output
from tasks_data.predictions import read_predictions
from tasks_data.reference import read_references


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(path_type=Path))
@exit_on_bad_input()
def main(folders: tuple[Path, ...]) -> None:
    match folders:
        case (both, output):
            reference, predictions = both / "ref", both / "res"
        case (reference, predictions, output):
            pass
        case _:
            raise click.UsageError("Give two folders or three.")
    text = _scores_file(score_submission(read_references(reference), read_predictions(predictions)))
    output.mkdir(parents=True, exist_ok=True)
    (output / "scores.txt").write_text(text, "utf-8")
    page = f'<!doctype html>\n<meta charset="utf-8">\n<pre>{html.escape(text)}</pre>\n'
    (output / "scores.html").write_text(page, "utf-8")
    click.echo(text, nl=False)


def _scores_file(scores: Scores) -> str:
    """The text of scores.txt. As in 2020, tasks are from 0 to 1 but the average from 0 to 100."""
    lines = [f"task_{name}_score: {score / 100:.12f}" for name, score in scores.tasks.items()]
    return "\n".join([*lines, f"task_average_score: {scores.average:.12f}", "Duration: 0", ""])


if __name__ == "__main__":
    replace_unencodable_output()
    main()
