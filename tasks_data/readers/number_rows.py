"""Reads a text file that has the same count of numbers on each line."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from tasks_data.base.errors import InputError, require_file


@dataclass(frozen=True)
class NumberRows:
    """A file's numbers as a float64 matrix, with a row for each line that is not blank."""

    path: Path
    values: np.ndarray

    def require(self, is_right: np.ndarray, reason: str) -> None:
        """Raises InputError for the first line that has a False in its row of `is_right`."""
        if not is_right.all():
            row = int(is_right.reshape(len(is_right), -1).all(axis=1).argmin())
            _refuse(self.path, *next(islice(_lines(self.path), row, None)), reason)

    def whole(self, columns: int | None = None) -> np.ndarray:
        """The values as integers. Raises InputError for a fraction, or other than `columns`."""
        if columns and self.values.shape[1] != columns:
            _refuse(self.path, *next(_lines(self.path)), f"expected {_numbers(columns)}")
        is_whole = (self.values == self.values.round()) & (np.abs(self.values) < 2**53)
        self.require(is_whole, "expected whole numbers")
        return self.values.astype(np.int64)


def read_number_rows(path: Path) -> NumberRows:
    """Reads finite numbers. The first line tells the delimiter: ; or tab or , or spaces."""
    require_file(path)
    lines = _lines(path)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} is empty.")
    current = first
    delimiter = next((mark for mark in ";\t," if mark in first[1].replace(",\t", ",")), None)

    def texts() -> Iterator[str]:
        nonlocal current
        for line in chain([first], lines):
            current = line
            yield line[1]

    try:
        values = np.loadtxt(texts(), delimiter=delimiter, comments=None, quotechar='"', ndmin=2)
    except ValueError:
        expected = _numbers(len(first[1].split(delimiter)))
        reason = (
            "only numbers such as -1.5, and no header"
            if current is first
            else f"{expected}, as on line {first[0]}"
        )
        _refuse(path, *current, f"expected {reason}")
    rows = NumberRows(path, values)
    rows.require(np.abs(values) <= np.finfo(np.float32).max, "expected finite numbers")
    return rows


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers, and without a delimiter at the end."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(file, 1):
                if text := line.rstrip(",; \t\n").strip():
                    yield number, text
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text.") from error


def _numbers(count: int) -> str:
    return "one number" if count == 1 else f"{count} numbers"


def _refuse(path: Path, number: int, text: str, reason: str) -> NoReturn:
    raise InputError(f"{path}, line {number}: {reason}. The line is {text[:80]!r}.")
