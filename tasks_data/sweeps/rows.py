"""Reads the rows of a table of runs from a file, a DataFrame or a list of dicts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.readers.tables import column_names, read_table

Row = Mapping[str, Any]


def read_rows(table: Any, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Row]:
    """Each row by its location, such as "runs.csv, line 3". Every row has every column.

    The required and optional columns are found however they are capitalized or spaced.
    """
    if isinstance(table, str | os.PathLike):
        lines = read_table(Path(table), required, optional)
        return {f"{table}, line {line}": row for line, row in lines.items()}
    with as_input_error("The table must be a file's path, a pandas DataFrame or a list of dicts"):
        records = table.to_dict("records") if hasattr(table, "to_dict") else list(table)
        if not all(isinstance(record, Mapping) for record in records):
            raise TypeError(f"this {type(table).__name__} does not hold a dict for each row")
    if not records:
        raise InputError("The table has no row.")
    titles = list(dict.fromkeys(title for record in records for title in record))
    names = column_names("The table", list(map(str, titles)), required, optional)
    return {
        f"Row {index}": {name: record.get(title) for name, title in zip(names, titles, strict=True)}
        for index, record in enumerate(records)
    }
