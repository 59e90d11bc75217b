"""Lines and tables for a terminal, in which users' names stay text."""

from collections.abc import Iterable, Sequence

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tasks_data.base.errors import printable


def echo(text: str, *, err: bool = False) -> None:
    """Prints the text with its control codes escaped."""
    click.echo(printable(text), err=err)


def note(text: str) -> None:
    echo(text, err=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """Prints a table. The first `words` columns are aligned left, and the rest right."""
    columns = (
        Column(_text(title), overflow="fold", justify="left" if index < words else "right")
        for index, title in enumerate(titles)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000
    console.print(table)


def with_error(score: float, standard_error: float | None) -> str:
    return f"{score:.2f}" if standard_error is None else f"{score:.2f} ± {standard_error:.2f}"


def rank_range(best: int | None, worst: int | None) -> str:
    return str(best or "") if best == worst else f"{best}-{worst}"


def _text(text: str) -> Text:
    return Text(printable(text))
