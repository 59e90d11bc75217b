"""Reads a researcher's table: a row for each model, with its hyperparameters and accuracies."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tasks_data.base.errors import InputError
from tasks_data.readers.documents import beside
from tasks_data.sweeps.axes import REPEAT, find_axes
from tasks_data.sweeps.cells import is_blank, parse_accuracy, parse_number, parse_value
from tasks_data.sweeps.failures import lacking_results
from tasks_data.sweeps.rows import Row, read_rows

ACCURACIES = ("train_acc", "test_acc")
_MODELS = ("model", "initial_model")
_LOSSES = {"train_loss": ("train_loss", "loss"), "test_loss": ("test_loss", "val_loss")}
_LOSS_COLUMNS = [column for columns in _LOSSES.values() for column in columns]


class Run(NamedTuple):
    """One row of the table. `location` names it in messages, and `file` is its model's cell.

    A model is a path or the object itself. `row` has the other cells, as `parse_value` reads them.
    `metrics` has whichever of train_acc, test_acc, train_loss and test_loss the table gives.
    """

    location: str
    model: Any
    initial_model: Any
    row: Row
    metrics: dict[str, float]
    file: str | None = None

    @property
    def label(self) -> str:
        return f"{self.location} ({self.file})" if self.file else self.location


class Runs(NamedTuple):
    """The runs that left a model and their results, and by label why each of the others failed."""

    finished: list[Run]
    failures: dict[str, str]


def read_runs(table: Any, axes: Sequence[str] = ()) -> Runs:
    """Reads a file, a DataFrame or a list of dicts, which must have `model` and the `axes`."""
    rows = read_rows(table, ("model", *axes), (*_MODELS, *ACCURACIES, *_LOSS_COLUMNS, REPEAT))
    source = Path(table) if isinstance(table, str | os.PathLike) else Path("table")
    stated = [c for c in ACCURACIES if not all(is_blank(row.get(c)) for row in rows.values())]
    lacking, runs = lacking_results(rows, stated), Runs([], {})
    for location, row in rows.items():
        run = _parse_run(location, row, source)
        if reason := _missing_model(run) or lacking.get(location):
            runs.failures[run.label] = reason
        else:
            runs.finished.append(run)
    _require_distinct_files(runs.finished)
    return runs


def default_axes(runs: Sequence[Run]) -> list[str]:
    """The columns that vary, except the seed, the accuracies and the logged losses.

    A column `loss` with no number in it names the loss function, which is a hyperparameter.
    """
    rows = [run.row for run in runs]
    logged = [c for c in _LOSS_COLUMNS if any(parse_number(r.get(c)) is not None for r in rows)]
    return find_axes(rows, (*ACCURACIES, *logged))


def _parse_run(location: str, row: Row, table: Path) -> Run:
    metrics = {
        column: parse_accuracy(row[column], f"{location}: {column}")
        for column in ACCURACIES
        if not is_blank(row.get(column))
    }
    for name, columns in _LOSSES.items():
        if losses := [loss for c in columns if (loss := parse_number(row.get(c))) is not None]:
            metrics[name] = losses[0]
    model, initial_model = (_parse_model(row.get(column), table) for column in _MODELS)
    cells = {column: parse_value(cell) for column, cell in row.items() if column not in _MODELS}
    file = os.fspath(row["model"]) if isinstance(model, Path) else None
    return Run(location, model, initial_model, cells, metrics, file)


def _parse_model(cell: Any, table: Path) -> Any:
    if not isinstance(cell, Mapping) and is_blank(cell):
        return None
    if not isinstance(cell, str | os.PathLike):
        return cell
    return beside(table, os.fspath(cell).replace("\\", "/"))


def _missing_model(run: Run) -> str | None:
    if run.model is None:
        return "it names no model"
    if isinstance(run.model, Path) and not os.path.exists(run.model):  # noqa: PTH110
        return "there is no such file"
    if isinstance(run.initial_model, Path) and not os.path.exists(run.initial_model):  # noqa: PTH110
        return f"its initial_model, {run.initial_model}, is missing"
    return None


def _require_distinct_files(runs: Sequence[Run]) -> None:
    first: dict[Path, Run] = {}
    for run in runs:
        if run.file and (other := first.setdefault(run.model.resolve(), run)) is not run:
            raise InputError(
                f"{run.label} names the same model as {other.location}. Each row needs its own."
            )
