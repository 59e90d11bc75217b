"""Reads a table as a spreadsheet saves it: CSV, TSV or .xlsx."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.readers.documents import read_bytes

_MAX_TITLE_LINES = 20
# A file need not store empty cells, so these bound what a small one can become.
_MAX_CELLS_OVER_BYTES = 2_000_000
_MAX_EXPANSION = 200
_DELIMITERS = ",;\t|"

Record = tuple[int, list[str]]
"""A line's number and its cells."""
HeaderRank = Callable[[list[str]], tuple[int, ...]]


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[int, dict[str, str]]:
    """The rows by their line numbers, without blank ones, and with the cells stripped.

    The header is the line with most of the required and optional columns, which also tells the
    delimiter. Those are found however they are capitalized or spaced.
    """
    data, rank = read_bytes(path), partial(_header_rank, required, optional)
    read = _sheet_records if data.startswith(b"PK\x03\x04") else _text_records
    records = read(path, data, rank)
    _, titles = next(records, (0, list[str]()))
    names = column_names(str(path), titles, required, optional)
    rows: dict[int, dict[str, str]] = {}
    named = [(at, name) for at, name in enumerate(names) if name]
    for line, cells in records:
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: it has {len(cells)} cells, and the header {len(names)}. "
                "Put a cell that holds the delimiter in double quotes."
            )
        if cells != titles:  # as where two files were joined
            _require_few_cells(path, data, (len(rows) + 1) * len(named))
            rows[line] = {name: cells[at] if at < len(cells) else "" for at, name in named}
    if not rows:
        raise InputError(f"{path} has no row below its header.")
    return rows


def column_names(
    source: str, titles: Sequence[str], required: Sequence[str], optional: Sequence[str]
) -> list[str]:
    """The titles, with those of required and optional columns spelled as they were asked for."""
    spelling = {_key(name): name for name in (*optional, *required)}
    names = [spelling.get(_key(title), title) for title in titles]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{source} has the column {listing(repeated)} twice.")
    if missing := [name for name in required if name not in names]:
        others = [name for name in names if name and name not in required]
        raise InputError("\n".join(_missing_column(source, name, others) for name in missing))
    return names


def _require_few_cells(path: Path, data: bytes, cells: int) -> None:
    if cells > (most := len(data) + _MAX_CELLS_OVER_BYTES):
        raise InputError(
            f"{path} spans more than {most:,} cells, of which most must be empty. "
            "Delete the rows and columns that are not in use."
        )


def _missing_column(source: str, name: str, others: Sequence[str]) -> str:
    def likeness(title: str) -> float:
        ours, theirs = _key(name), _key(title[:80])
        return (ours in theirs) + SequenceMatcher(None, ours, theirs).ratio()

    nearest = f" The nearest is {max(others, key=likeness)[:80]!r}." if others else ""
    return f"{source} has no column {name}.{nearest}"


def _key(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def _header_rank(
    required: Sequence[str], optional: Sequence[str], cells: list[str]
) -> tuple[int, ...]:
    """Orders lines by how well they suit as the header. Of equal ones, the first is taken."""
    keys = set(map(_key, cells)) - {""}
    found = [len(keys & set(map(_key, names))) for names in (required, optional)]
    return *found, len(keys) if any(found) else min(len(keys), 2)


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in records)
    return ((line, cells) for line, cells in stripped if any(cells))


def _sheet_records(path: Path, data: bytes, rank: HeaderRank) -> Iterator[Record]:
    """The records from the header on, of the one sheet that has it."""
    import openpyxl

    sheets, cells = {}, 0

    def as_text(row: Sequence[object]) -> list[str]:
        nonlocal cells
        _require_few_cells(path, data, cells := cells + max(len(row), 1))
        return ["" if value is None else str(value) for value in row]

    with as_input_error(f"{path} is no .xlsx workbook"), warnings.catch_warnings(action="ignore"):
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MAX_EXPANSION * len(data):
                raise InputError(f"{path} expands over {_MAX_EXPANSION} times. Save it as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record them wrongly.
                if records := list(_filled(enumerate(map(as_text, sheet.values), 1))):
                    header = max(records[:_MAX_TITLE_LINES], key=lambda record: rank(record[1]))
                    sheets[sheet.title] = records[records.index(header) :]
    matches = {title: rank(records[0][1])[:-1] for title, records in sheets.items()}
    most = max(matches.values(), default=None)
    best = [title for title, found in matches.items() if found == most]
    if len(best) > 1 and any(matches[best[0]]):
        raise InputError(f"{path} has such a table on the sheets {listing(best)}. Keep one.")
    return iter(sheets[best[0]] if best else ())


def _text_records(path: Path, data: bytes, rank: HeaderRank) -> Iterator[Record]:
    """The records from the header on."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or .xlsx.") from error
    lines = io.StringIO(text, newline="").readlines() or [""]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def rank_as_header(candidate: tuple[int, str]) -> tuple[int, ...]:
        reader = csv.reader([lines[candidate[0]]], delimiter=candidate[1], skipinitialspace=True)
        return rank(next(reader, []))

    starts = range(min(len(lines), _MAX_TITLE_LINES))
    start, delimiter = max(((s, d) for s in starts for d in _DELIMITERS), key=rank_as_header)
    quoted = _filled(_quoted_records(path, lines, start, delimiter))
    if delimiter != "\t":
        return quoted
    # Many programs write TSV with no quoting. Then every line has all its cells, and a double
    # quote is part of its text. A quoted cell of several lines would leave some line short.
    plain = list(_filled((n, line.split("\t")) for n, line in enumerate(lines[start:], start + 1)))
    if len({len(cells) for _, cells in plain}) > 1:
        return quoted
    with suppress(InputError):
        records = list(quoted)
        if [len(cells) for _, cells in records] == [len(cells) for _, cells in plain]:
            return iter(records)
    return iter(plain)


def _quoted_records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for record in reader:
            yield line, record
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. A cell that begins with a double quote must end "
            "with one, and have those within it doubled."
        ) from error
