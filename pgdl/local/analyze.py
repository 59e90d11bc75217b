"""`pgdl analyze`: scores the measures in a table of runs, without any model."""

import json
from pathlib import Path
from typing import Any

import click

from pgdl.local.score_output import print_comparison
from pgdl.options import bins_option, json_option, test_size_option
from pgdl.terminal import echo

_LISTS = ("--axis", "--measure")


class _Command(click.Command):
    """After TABLE, reads `--axis a b` as `--axis a --axis b`, and likewise `--measure`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for arg in args:
            follows_value = len(spelled_out) > 2 and spelled_out[-2] in _LISTS
            if follows_value and not arg.startswith("-") and not args[0].startswith("-"):
                spelled_out.append(spelled_out[-2])
            spelled_out.append(arg)
        return super().parse_args(ctx, spelled_out)


@click.command(cls=_Command)
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--axis",
    "axes",
    multiple=True,
    required=True,
    metavar="COLUMN...",
    help="The hyperparameters. Runs that agree in all of them are repeats.",
)
@click.option(
    "--measure",
    "measures",
    multiple=True,
    required=True,
    metavar="COLUMN...",
    help="The measures' values. A larger one predicts a larger gap.",
)
@click.option("--gap", metavar="COLUMN", help="The gaps.  [default: train_acc minus test_acc]")
@click.option("--repeat", metavar="COLUMN", help="Numbers a setting's runs.  [default: seed]")
@click.option("--by", metavar="COLUMN", help="Make a task of each of its values.")
@test_size_option
@bins_option
@click.option(
    "--skip-failed",
    is_flag=True,
    help="Leave out, for every measure, the runs that lack a gap or any measure's value.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write tables, figures and a record there.",
)
@json_option
def analyze(table: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Score the measures in a table of runs.

    TABLE is a CSV, TSV or .xlsx file with a row for each trained model, from any framework.
    An axis or a measure may be a pattern in quotes, such as 'complexity.*'.
    """
    from scoring_program.progress import show_progress
    from scoring_program.runs.analysis import analyze_table
    from scoring_program.runs.table import TableOptions

    with show_progress():
        runs, comparison = analyze_table(table, TableOptions(**options), out)
    for line in runs.lines():
        echo(line, err=as_json)
    if as_json:
        click.echo(json.dumps(comparison.to_json() | {"left_out": runs.failures}))
    else:
        print_comparison(comparison)
    if out:
        echo(f"\nTables and figures are in {out}.", err=as_json)
