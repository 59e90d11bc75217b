"""Reads a column of a measure's values, or of gaps."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tasks_data.base.errors import InputError
from tasks_data.sweeps.cells import is_blank

_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read_numbers(column: str, cells: Mapping[str, Any]) -> dict[str, float]:
    """The cells, by location, as numbers. A blank one is NaN, and other text raises InputError.

    A comma is a decimal point, unless the column leaves a doubt about that.
    """
    texts = {at: cell for at, cell in cells.items() if isinstance(cell, str) and not is_blank(cell)}
    numbers = {at: _parse(cell, f"{at}: {column}") for at, cell in cells.items()}
    commas = {at: text for at, text in texts.items() if "," in text}
    may_be_thousands = len(commas) < len(texts) and all(map(_THOUSANDS.fullmatch, commas.values()))
    if commas and (may_be_thousands or any("." in text for text in texts.values())):
        at, text = next(iter(commas.items()))
        raise InputError(
            f"{at}: {column} is {text!r}, where the comma may mark decimals or thousands. "
            "Write the column with decimal points and no separators."
        )
    return numbers


def _parse(cell: Any, location: str) -> float:
    if isinstance(cell, float):
        return cell
    text = str(cell).strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if is_blank(cell) or _SPREADSHEET_ERROR.fullmatch(text):
        return math.nan
    with suppress(ValueError):
        if "_" not in text:
            return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    raise InputError(f"{location} is {str(cell)[:80]!r}, which is not a plain number.")
