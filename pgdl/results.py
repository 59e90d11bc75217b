"""Prints what `pgdl run` and `pgdl score` found, as a table or as one JSON object."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ingestion_program.verdicts import Verdict
from tasks_data.errors import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def report(
    verdict: Verdict,
    values: Mapping[str, Mapping[str, float | None]],
    task_scores: Mapping[str, float],
    average: float | None,
    *,
    as_json: bool,
    **details: Any,
) -> None:
    """Exits with 1 unless the verdict is `ok`. `details` appear only in the JSON."""
    if as_json:
        tasks = {name: {"score": task_scores.get(name), "values": values[name]} for name in values}
        click.echo(json.dumps({"verdict": verdict, "score": average, "tasks": tasks, **details}))
    elif average is not None:
        numbers = (Column(title, justify="right") for title in ("Models", "Score"))
        table = Table(Column("Task", overflow="fold"), *numbers, box=None)
        for name, score in task_scores.items():
            table.add_row(Text(printable(name)), str(len(values[name])), f"{score:.2f}")
        table.add_row("Average", "", f"{average:.2f}", style="bold")
        Console().print(table)
    elif verdict is Verdict.OK:
        for name, task in values.items():
            for model, value in task.items():
                click.echo(printable(f"{name}\t{model}\t{value}"))
    if verdict is not Verdict.OK:
        sys.exit(1)
