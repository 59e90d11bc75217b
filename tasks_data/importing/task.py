"""Writes imported models, their data and their table as one task, or nothing at all."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tasks_data.base.errors import InputError, listing, printable
from tasks_data.check import check_task
from tasks_data.importing.choice import choose_importer
from tasks_data.importing.differences import difference_lines, require_agreement
from tasks_data.importing.importer import ImportedModel, Importer
from tasks_data.importing.runs import ACCURACIES, Run, read_runs
from tasks_data.importing.scale import other_factor, require_one_scale, require_right_scale
from tasks_data.storage.layout import REFERENCE_FILE, open_tasks
from tasks_data.storage.writing import (
    checked_name,
    reference_text,
    task_folders,
    write_text,
)


def import_task(
    table: Any,
    out: str | os.PathLike[str],
    *,
    name: str,
    train: Any,
    test: Any = None,
    axes: Sequence[str] = (),
    factory: Any = None,
    on_model: Callable[[int, int], None] = lambda done, total: None,
    report: Callable[[str], None] = print,
) -> Path:
    """Makes the task `name` under `out`, and returns its folder of models.

    `table` is a CSV file, a DataFrame or a list of dicts, whose rows become model_0, model_1, and
    so on. It has `model` (a Keras model, or an .h5 or .keras file), `train_acc`, `test_acc`,
    perhaps `initial_model`, and hyperparameters: the `axes`, or else all other columns that
    vary. `train` and `test` are (inputs, labels), as the models took them.

    The task gets the accuracies that the models have on those. `report` is given the axes, the
    inputs' range, and how the table's accuracies differ.
    """
    targets = task_folders(Path(out), checked_name(name))
    if any(target.exists() for target in targets):
        raise InputError(f"{out} holds a task {name} already.")
    runs = read_runs(table, axes)
    data = {"train": train} | ({} if test is None else {"test": test})
    importer = choose_importer(runs, data, factory)
    report(printable("\n".join(_summary_lines(runs, importer, test is not None))))
    Path(out).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".importing-", dir=out) as scratch:
        folder, answers = drafts = task_folders(Path(scratch), name)
        models = _write_models(importer, runs, folder, on_model)
        importer.write_data(folder)
        given = [model.given for model in models]
        rescaled = [model.rescaled for model in models if model.rescaled]
        measured = [each.metrics for each in given]
        report("\n".join(difference_lines(runs, measured)))
        if rescaled:
            require_one_scale(importer.parts)
            require_right_scale(runs, given, rescaled, other_factor(importer.parts["train"][0]))
        require_agreement(runs, measured)
        accuracies = [
            {column: found.get(column, run.metrics[column]) for column in ACCURACIES}
            for run, found in zip(runs, measured, strict=True)
        ]
        write_text(answers / REFERENCE_FILE, reference_text([r.point for r in runs], accuracies))
        with open_tasks(folder) as (task,):
            if problems := check_task(task):
                raise InputError("\n".join(problem.text for problem in problems))
        for draft, target in zip(drafts, targets, strict=True):
            target.parent.mkdir(exist_ok=True)
            draft.rename(target)
    for line in importer.closing_lines():
        report(printable(line))
    return targets[0]


def _write_models(
    importer: Importer, runs: Sequence[Run], folder: Path, on_model: Callable[[int, int], None]
) -> list[ImportedModel]:
    models = []
    on_model(0, len(runs))
    for number, run in enumerate(runs):
        try:
            models.append(importer.write_model(run, folder / f"model_{number}"))
        except InputError as error:
            raise InputError(f"{run.label}: {str(error).rstrip('.')}.") from error
        on_model(number + 1, len(runs))
    return models


def _summary_lines(runs: Sequence[Run], importer: Importer, has_test: bool) -> Iterator[str]:
    values = {axis: dict.fromkeys(run.point[axis] for run in runs) for axis in runs[0].point}
    axes = "; ".join(f"{axis} ({listing(seen)})" for axis, seen in values.items())
    yield f"Axes: {axes or 'none'}."
    yield from importer.data_lines()
    if not has_test:
        yield "There is no test set, so each test_acc is taken from the table unchecked."
