"""Tables for a terminal, in which users' names stay text."""

import math
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.verdicts import Outcome
from tasks_data.base.errors import printable

USAGE_TITLES = ("Time limit used", "Memory")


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


def usage(outcomes: Sequence[Outcome], limits: Limits) -> tuple[str, str]:
    """The longest time and the highest peak of memory, for the columns `USAGE_TITLES`."""
    seconds = max(outcome.seconds for outcome in outcomes)
    memory = max(outcome.peak_memory_bytes for outcome in outcomes)
    limit = f" of {limits.time_seconds:g}" if limits.time_seconds < math.inf else ""
    return f"{seconds:.1f}{limit} s", f"{memory // MB:,} MB"


def _text(text: str) -> Text:
    return Text(printable(text))
