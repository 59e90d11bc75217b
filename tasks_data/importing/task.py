"""Writes imported models, their data and their table as one task, or nothing at all."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tasks_data.base.errors import InputError, listing, printable
from tasks_data.check import check_task
from tasks_data.importing.differences import difference_lines, require_agreement
from tasks_data.importing.measuring import Measurements, measure
from tasks_data.importing.runs import ACCURACIES, Run, read_runs
from tasks_data.importing.scale import other_factor, require_one_scale, require_right_scale
from tasks_data.storage.layout import REFERENCE_FILE, open_tasks
from tasks_data.storage.writing import (
    checked_name,
    reference_text,
    task_folders,
    write_examples,
    write_text,
)
from tasks_data.training.sources.arrays import Pair, checked_pair

_SHUFFLE_SEED = 2020


def import_task(
    table: Any,
    out: str | os.PathLike[str],
    *,
    name: str,
    train: tuple[Any, Any],
    test: tuple[Any, Any] | None = None,
    axes: Sequence[str] = (),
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
    parts = {
        part: _shuffled_examples(part, *pair)
        for part, pair in (("train", train), ("test", test))
        if pair
    }
    report(printable("\n".join(_summary_lines(runs, parts))))
    Path(out).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".importing-", dir=out) as scratch:
        folder, answers = drafts = task_folders(Path(scratch), name)
        given, rescaled = _write_models_and_data(runs, parts, folder, on_model)
        measured = [each.metrics for each in given]
        report("\n".join(difference_lines(runs, measured)))
        if rescaled:
            require_one_scale(parts)
            require_right_scale(runs, given, rescaled, other_factor(parts["train"][0]))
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
    return targets[0]


def _shuffled_examples(part: str, inputs: Any, labels: Any) -> Pair:
    """Validates and shuffles a set, since many measures read only the first batches."""
    inputs, labels = checked_pair(np.asarray(inputs), np.asarray(labels), f"The {part} set")
    if labels.dtype.kind not in "biu" or labels.min() < 0:
        raise InputError(f"The {part} set's labels must be the numbers of the logits, from 0.")
    order = np.random.default_rng(_SHUFFLE_SEED).permutation(len(labels))
    return inputs[order], labels[order].astype(np.int64)


def _summary_lines(runs: Sequence[Run], parts: dict[str, Pair]) -> Iterator[str]:
    values = {axis: dict.fromkeys(run.point[axis] for run in runs) for axis in runs[0].point}
    axes = "; ".join(f"{axis} ({listing(seen)})" for axis, seen in values.items())
    yield f"Axes: {axes or 'none'}."
    for part, (inputs, _) in parts.items():
        yield (
            f"The {part} set has {len(inputs):,} inputs of the shape {inputs.shape[1:]}, "
            f"which range from {float(inputs.min()):g} to {float(inputs.max()):g}."
        )
    if "test" not in parts:
        yield "There is no test set, so each test_acc is taken from the table unchecked."


def _write_models_and_data(
    runs: Sequence[Run], parts: dict[str, Pair], folder: Path, on_model: Callable[[int, int], None]
) -> tuple[list[Measurements], list[Measurements]]:
    """Writes the models and the data into `folder`, and measures each model.

    Returns the measurements on the inputs as given and, except for token ids, at the other scale.
    """
    from tasks_data.importing.keras.rebuilding import rebuild

    inputs, labels = parts["train"][0], np.concatenate([labels for _, labels in parts.values()])
    given, rescaled, factor = [], [], other_factor(inputs)
    on_model(0, len(runs))
    for number, run in enumerate(runs):
        try:
            content, model = rebuild(run, inputs, labels)
            if number == 0:
                dtype = content.config.get("input_dtype", "float32")
                parts = {part: (x.astype(dtype, copy=False), y) for part, (x, y) in parts.items()}
            given.append(measure(model, parts))
            if dtype == "float32":
                rescaled.append(measure(model, parts, factor))
        except InputError as error:
            raise InputError(f"{run.label}: {str(error).rstrip('.')}.") from error
        content.write(folder / f"model_{number}")
        on_model(number + 1, len(runs))
    for part, pair in parts.items():
        write_examples(folder, part, *pair)
    return given, rescaled
