"""Reads a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tasks_data.base.errors import InputError, listing
from tasks_data.readers.documents import read_bytes

_MAX_TITLE_LINES = 20


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[int, dict[str, str]]:
    """The rows by their line numbers, without blank ones, and with the cells stripped.

    The header is the first line with the required columns, which also tells the delimiter.
    They and the optional ones are found however they are capitalized or spaced.
    """
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    lines = io.StringIO(text, newline="").readlines()
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    start, delimiter = _find_header(path, lines, required)
    (_, titles), *records = _records(path, lines, start, delimiter)
    spelling = {_key(name): name for name in (*required, *optional)}
    names = [spelling.get(_key(title), title) for title in titles]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path} has the column {listing(repeated)} twice.")
    rows = {}
    for line, cells in records:
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: it has {len(cells)} cells, and the header {len(names)}. "
                f"Put a cell that holds {delimiter!r} in double quotes."
            )
        if cells != titles:  # as where two files were joined
            cells += [""] * len(names)
            rows[line] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if not rows:
        raise InputError(f"{path} has no row below its header.")
    return rows


def _key(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    for index, line in enumerate(islice(lines, _MAX_TITLE_LINES)):
        for delimiter in ",;\t|":
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(map(_key, required)) <= set(map(_key, titles)):
                return index, delimiter
    raise InputError(
        f"{path} has no header with the columns {listing(required)}. "
        f"It begins with {''.join(lines[:1]).strip()[:80]!r}."
    )


def _records(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. A cell that begins with a double quote must end "
            "with one, and have those within it doubled."
        ) from error
