"""Writes CSV in which no cell is run as a formula by a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime

_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel misreads it."""
    text = io.StringIO()
    # Quoted throughout, since some locales also split at a semicolon.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_as_cell, row) for row in (header, *rows))
    return text.getvalue().encode("utf-8-sig")


def _as_cell(cell: object) -> object:
    if isinstance(cell, datetime):
        return cell.isoformat()
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
