"""Parses the cells of a table of runs, which are text in a file and any object in Python."""

import math
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from tasks_data.base.errors import InputError

Level = bool | int | float | str
"""A hyperparameter's value."""

NO_VALUE = "none"
"""The level of a blank cell, which is how pandas writes None."""

_BLANKS = {"", "none", "null", "nan", "na", "n/a", "#n/a", "<na>"}
# Any other comma may mark thousands, or separate sizes. As text, the value still tells runs apart.
_DECIMAL_COMMA = re.compile(r"-?0,[0-9]+|-?[0-9],[0-9]+e[-+]?[0-9]+", re.IGNORECASE)


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty, or is one of the ways to write None or NaN."""
    return str(cell).strip().lower() in _BLANKS


def parse_value(cell: Any) -> Any:
    """Text as the number, bool or None that it spells. 64.0 is 64; 64_32 and none stay text."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if str(cell).strip() in ("", "None", "nan", "NaN", "<NA>"):
        return None
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFKC", cell).strip()
    if re.fullmatch("-?[0-9]{1,100}", text):
        return int(text)
    with suppress(ValueError):
        number = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
        if math.isfinite(number) and "_" not in text:
            return parse_value(number)
    return {"true": True, "false": False}.get(text.lower(), cell)


def parse_level(cell: Any) -> Level:
    """A cell as a hyperparameter's value. 64, 64.0 and "64" are equal, as are Adam and adam."""
    value = parse_value(cell)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return " ".join(unicodedata.normalize("NFKC", str(value)).lower().split())


def is_number(level: Level) -> bool:
    return not isinstance(level, bool | str)


def parse_number(cell: Any) -> float | None:
    """A cell as a finite number, or None for anything else. A comma is a decimal point."""
    with suppress(ValueError):
        if "_" not in (text := str(cell)) and math.isfinite(n := float(text.replace(",", "."))):
            return n
    return None


def parse_accuracy(cell: Any, location: str) -> float:
    """A cell such as 0.925 or 92.5% as a fraction. A comma is a decimal point."""
    text = str(cell).replace(",", ".")
    with suppress(ArithmeticError):
        share = Decimal(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return float(share)
    raise InputError(f"{location} is {str(cell)!r}. Write it as 0.925 or as 92.5%.")
