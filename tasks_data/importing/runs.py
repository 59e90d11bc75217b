"""Reads a researcher's table: a row for each model, with its hyperparameters and accuracies."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError, listing
from tasks_data.readers.documents import beside
from tasks_data.readers.tables import read_table

ACCURACIES = ("train_acc", "test_acc")
_REQUIRED = ("model", *ACCURACIES)
_LOSSES = {"train_loss": ("train_loss", "loss"), "test_loss": ("test_loss", "val_loss")}
_LOSS_COLUMNS = [column for columns in _LOSSES.values() for column in columns]
_INITIAL = "initial_model"


class Run(NamedTuple):
    """One row of the table. `location` names it in messages, and `point` has its hyperparameters.

    A model is a Keras model or a path.
    `metrics` has the accuracies, and train_loss and test_loss where the table gives them.
    """

    location: str
    model: Any
    initial_model: Any
    point: dict[str, Any]
    metrics: dict[str, float]
    row: Mapping[str, Any] = {}

    @property
    def label(self) -> str:
        return (
            f"{self.location} ({self.model.name})"
            if isinstance(self.model, Path)
            else self.location
        )


def read_runs(table: Any, axes: Sequence[str] = ()) -> list[Run]:
    """Reads a CSV file, a DataFrame or a list of dicts, whose rows must form a full grid.

    Without `axes`, the hyperparameters are all other columns that vary, except logged losses.
    """
    rows: Mapping[str, Mapping[str, Any]]
    if isinstance(table, str | os.PathLike):
        source, losses = str(table), [c for c in _LOSS_COLUMNS if c not in map(str.lower, axes)]
        lines = read_table(Path(table), (*_REQUIRED, *axes), optional=[_INITIAL, *losses])
        rows = {f"{table}, line {line}": row for line, row in lines.items()}
    else:
        source = "The table"
        records = table.to_dict("records") if hasattr(table, "to_dict") else table
        rows = {f"Row {index}": row for index, row in enumerate(records)}
    if not rows:
        raise InputError(f"{source} has no row.")
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    logged = [
        c for c in _LOSS_COLUMNS if any(_parse_loss(r.get(c)) is not None for r in rows.values())
    ]
    others = [column for column in columns if column not in (*_REQUIRED, _INITIAL, *logged)]
    # The metric conditions on a constant too, so a column of notes would change the scores.
    axes = axes or [
        c for c in others if len({_parse_hyperparameter(row.get(c)) for row in rows.values()}) > 1
    ]
    runs = [_parse_run(location, row, axes, Path(source)) for location, row in rows.items()]
    _require_full_grid(runs, source)
    return runs


def _parse_run(location: str, row: Mapping[str, Any], axes: Iterable[str], table: Path) -> Run:
    def model(column: str) -> Any:
        cell = row.get(column)
        if cell is None or _is_empty(cell):
            return None
        return beside(table, cell) if isinstance(cell, str | os.PathLike) else cell

    if lacking := [column for column in (*_REQUIRED, *axes) if _is_empty(row.get(column, ""))]:
        raise InputError(f"{location}: there is no value for {listing(lacking)}.")
    point = {axis: _parse_hyperparameter(row[axis]) for axis in axes}
    metrics = {
        column: _parse_accuracy(row[column], f"{location}: {column}") for column in ACCURACIES
    }
    for name, columns in _LOSSES.items():
        if losses := [loss for c in columns if (loss := _parse_loss(row.get(c))) is not None]:
            metrics[name] = losses[0]
    cells = {column: _parse_hyperparameter(cell) for column, cell in row.items()}
    return Run(location, model("model"), model(_INITIAL), point, metrics, cells)


def _is_empty(cell: Any) -> bool:
    return cell == "" if isinstance(cell, str) else isinstance(cell, float) and math.isnan(cell)


def _parse_hyperparameter(cell: Any) -> Any:
    """A cell as a number, bool or text. 64, 64.0 and "64" are equal, as are Adam and adam."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, bool):
        return cell
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).lower().split())
    with suppress(ValueError):
        # Any other comma may mark thousands. As a text, the value still tells models apart.
        if math.isfinite(number := float(re.sub("^0,", "0.", text))):
            return int(number) if number.is_integer() else number
    return {"true": True, "false": False}.get(text, text)


def _parse_accuracy(cell: Any, location: str) -> float:
    """A cell such as 0.925 or 92.5% as a fraction. A comma is read as a decimal point."""
    text = str(cell).replace(",", ".")
    with suppress(ArithmeticError):
        share = Decimal(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return float(share)
    raise InputError(f"{location} is {str(cell)!r}. Write it as 0.925 or as 92.5%.")


def _parse_loss(cell: Any) -> float | None:
    """A cell as a finite number, or None for anything else, such as a loss function's name."""
    with suppress(ValueError):
        if math.isfinite(number := float(str(cell).replace(",", "."))):
            return number
    return None


def _require_full_grid(runs: Sequence[Run], source: str) -> None:
    values = {axis: dict.fromkeys(run.point[axis] for run in runs) for axis in runs[0].point}
    first: dict[tuple[Any, ...], Run] = {}
    for run in runs:
        if (other := first.setdefault(tuple(run.point.values()), run)) is not run:
            raise InputError(
                f"{run.location} has the same hyperparameters as {other.location}. "
                f"They were read from {listing(values)}."
            )
    if (size := math.prod(map(len, values.values()))) > len(runs):
        found = "".join(f"\n  {axis}: {listing(seen)}" for axis, seen in values.items())
        raise InputError(
            f"{source} has {len(runs)} models, and a task needs one for each of the {size:,} "
            f"combinations of these. If some are no hyperparameters, name the axes.{found}"
        )
