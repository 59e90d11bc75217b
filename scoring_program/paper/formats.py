"""Tables as CSV and Markdown, in which users' names stay text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from scoring_program.paper.tables import Table
from tasks_data.base.errors import printable

_FORMULA_STARTS = ("=", "+", "-", "@")
# An underscore within a word means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV of which a spreadsheet runs no cell. It has the byte-order mark that Excel needs."""
    text = io.StringIO()
    # Text is always quoted, since some locales also split at a semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_csv_cell, row) for row in rows)
    return "\N{ZERO WIDTH NO-BREAK SPACE}" + text.getvalue()


def _csv_cell(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return None if isinstance(cell, float) and math.isnan(cell) else cell
    text = ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def to_markdown(table: Table) -> str:
    rows = [
        map(_markdown, table.titles),
        ["---" if column.is_text else "--:" for column in table.columns],
        *([_markdown(name), *figures] for name, *figures in table.texts()),
    ]
    return f"{table.caption}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def one_line(name: str) -> str:
    return printable(" ".join(name.split()))


def _markdown(name: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(name))
