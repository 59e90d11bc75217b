"""Writes imported models, their data and their table as one task, or nothing at all."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tasks_data.base.errors import InputError, listing, printable
from tasks_data.base.temporary import temporary_folder
from tasks_data.check import check_task
from tasks_data.importing.answers import answers_text, scorable_design
from tasks_data.importing.choice import choose_importer
from tasks_data.importing.differences import difference_lines, require_agreement
from tasks_data.importing.importer import ImportedModel, Importer
from tasks_data.importing.measuring import DivergedError
from tasks_data.importing.runs import ACCURACIES, Run, Runs, default_axes, read_runs
from tasks_data.importing.scale import other_factor, require_one_scale, require_right_scale
from tasks_data.storage.layout import REFERENCE_FILE, open_tasks
from tasks_data.storage.model_names import write_model_names
from tasks_data.storage.writing import checked_name, task_folders, write_text
from tasks_data.sweeps.design import DEFAULT_BINS
from tasks_data.sweeps.failures import failure_lines, require_skippable

_UNCHECKED = "There is no test set, so each test_acc is taken from the table unchecked."


def import_task(
    table: Any,
    out: str | os.PathLike[str],
    *,
    name: str,
    train: Any,
    test: Any = None,
    axes: Sequence[str] = (),
    factory: Any = None,
    bins: int = DEFAULT_BINS,
    skip_failed: bool = False,
    on_model: Callable[[int, int], None] = lambda done, total: None,
    report: Callable[[str], None] = print,
) -> Path:
    """Makes the task `name` under `out`, and returns its folder of models.

    `table` is a file, a DataFrame or a list of dicts, whose rows become model_0, model_1, and so
    on. It has `model` (a path, or the model itself), perhaps `initial_model`, `train_acc` and
    `test_acc`, and hyperparameters: the `axes`, or else the other columns that vary, but `seed`.
    A continuous one is cut into `bins`. `skip_failed` leaves out diverged and missing runs.

    `train` and `test` are (inputs, labels) as the models took them, or PyTorch datasets.
    `factory` builds a PyTorch model from the columns that it names as parameters.

    The task gets the accuracies that the models have on the data. With neither `test` nor
    `test_acc` it has no reference data. `report` is given the text that the command prints.
    """

    def say(*lines: str) -> None:
        if lines:
            report(printable("\n".join(lines)))

    targets = task_folders(Path(out), checked_name(name))
    if any(target.exists() for target in targets):
        raise InputError(f"{out} holds a task {name} already.")
    listed, failures = read_runs(table, axes)
    require_skippable(failures, len(listed) + len(failures), skip_failed)
    say(*failure_lines(failures))
    design = None
    if test is not None or "test_acc" in listed[0].metrics:
        axes = axes or default_axes(listed)
        design = scorable_design(listed, axes, bins)
        say(*design.lines())
    data = {"train": train} | ({} if test is None else {"test": test})
    importer = choose_importer(listed, data, factory)
    say(*importer.data_lines())
    if test is None:
        say(_UNCHECKED if design else _unscored_line(listed[0]))
    Path(out).mkdir(parents=True, exist_ok=True)
    with temporary_folder(Path(out)) as scratch:
        folder, answers = drafts = task_folders(scratch, name)
        (runs, diverged), models = _write_models(importer, listed, folder, skip_failed, on_model)
        say(*failure_lines(diverged))
        if design and diverged:
            design = scorable_design(runs, axes, bins)
            say(*design.lines())
        measured = [model.given.metrics for model in models]
        say(*difference_lines(runs, measured))
        _require_right_inputs(importer, runs, models)
        require_agreement(runs, measured)
        importer.write_data(folder)
        if design:
            write_text(answers / REFERENCE_FILE, answers_text(design, runs, measured))
        else:
            names = {f"model_{n}": run.file or run.location for n, run in enumerate(runs)}
            write_model_names(folder, names)
        with open_tasks(folder) as (task,):
            if problems := check_task(task, needs_reference=design is not None):
                raise InputError("\n".join(problem.text for problem in problems))
        for draft, target in zip(drafts, targets, strict=True):
            if draft.exists():
                target.parent.mkdir(exist_ok=True)
                draft.rename(target)
    say(*importer.closing_lines())
    return targets[0]


def _unscored_line(run: Run) -> str:
    similar = [title for title in run.row if "acc" in title.lower() and title not in ACCURACIES]
    hint = f" To score them, rename one to test_acc: {listing(similar)}." if similar else ""
    return f"There is no test set and no column test_acc, so the models can only be ranked.{hint}"


def _write_models(
    importer: Importer,
    listed: Sequence[Run],
    folder: Path,
    skip_failed: bool,
    on_model: Callable[[int, int], None],
) -> tuple[Runs, list[ImportedModel]]:
    """Writes and measures each model. Those that did not diverge are numbered without gaps."""
    runs, models = Runs([], {}), list[ImportedModel]()
    on_model(0, len(listed))
    for done, run in enumerate(listed, 1):
        target = folder / f"model_{len(models)}"
        try:
            models.append(importer.write_model(run, target))
            runs.finished.append(run)
        except DivergedError as error:
            shutil.rmtree(target, ignore_errors=True)
            runs.failures[run.label] = str(error).rstrip(".")
            require_skippable(runs.failures, len(listed), skip_failed)
        except InputError as error:
            raise InputError(f"{run.label}: {str(error).rstrip('.')}.") from error
        on_model(done, len(listed))
    return runs, models


def _require_right_inputs(
    importer: Importer, runs: Sequence[Run], models: Sequence[ImportedModel]
) -> None:
    if rescaled := [model.rescaled for model in models if model.rescaled]:
        require_one_scale(importer.parts)
        factor = other_factor(importer.parts["train"][0])
        require_right_scale(runs, [model.given for model in models], rescaled, factor)
