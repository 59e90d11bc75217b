"""A task's reference data (model_configs.json): each model's hyperparameters and gap."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue

from tasks_data.base.errors import TaskError, listing
from tasks_data.readers.archives import open_folder
from tasks_data.readers.documents import parse_json, read_document
from tasks_data.storage.accuracies import Accuracies, accuracy_problems, accuracy_scale
from tasks_data.storage.layout import REFERENCE_FILE, Task, find_references, natural_order

T = TypeVar("T")

MAX_AXES = 64
"""The metric takes time for each two hyperparameters."""


@dataclass(frozen=True)
class Axis:
    """A hyperparameter: its possible values, and for each model the index of its own."""

    values: tuple[JsonValue, ...]
    levels: tuple[int, ...]


@dataclass(frozen=True)
class Reference:
    """A task's parsed reference data.

    `gaps`, `test_accuracies` and every axis's `levels` are in the order of `models`. Gaps and
    accuracies are fractions. `problems` describe impossible accuracies, and a reference that has
    any is never scored. `secret` is its recipe's setting, or None where the file records none.
    Models with the same number in `settings` are repeats: they differ only in their seed. It may
    be empty if there are none.
    """

    models: tuple[str, ...]
    gaps: tuple[float, ...]
    axes: dict[str, Axis]
    test_accuracies: tuple[float, ...] = ()
    problems: tuple[str, ...] = ()
    secret: bool | None = None
    settings: tuple[int, ...] = ()

    @property
    def has_repeats(self) -> bool:
        return len(set(self.settings)) < len(self.settings)


class _Hyperparameter(BaseModel):
    possible_values: list[Any]
    current_value: Any


class _Entry(BaseModel):
    hparams: dict[str, _Hyperparameter]
    metrics: Accuracies
    secret: bool | None = None
    unbinned: dict[str, Any] = {}


def numbered(keys: Iterable[Hashable]) -> tuple[int, ...]:
    """Numbers the keys from 0 in the order in which they first occur. Equal keys share a number."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(key, len(numbers)) for key in keys)


def axis_of(cells: Sequence[Any]) -> Axis:
    """The axis on which the models have these values, listed in the order in which they occur."""
    return Axis(tuple(dict.fromkeys(cells)), numbered(cells))


def by_model_name(entries: dict[str, T], source: str) -> dict[str, T]:
    """Renames the keys to model_N and sorts them. The 2020 files use both "20" and "model_20"."""
    named: dict[str, T] = {}
    for key, entry in entries.items():
        name = f"model_{key.removeprefix('model_')}"
        if name in named:
            raise TaskError(f"{source} lists {name} twice.")
        named[name] = entry
    return {name: named[name] for name in sorted(named, key=natural_order)}


def read_references(path: Path) -> dict[str, Reference]:
    """Each task's reference in a folder or a zip, whether or not its models are there."""
    if path.name == REFERENCE_FILE:
        path = path.parent
    with open_folder(path, lambda name: name.name == REFERENCE_FILE) as root:
        references = {name: read_reference(file) for name, file in find_references(root).items()}
    if not references:
        raise TaskError(f"{path} holds no reference data (TASK/{REFERENCE_FILE}).")
    return references


def read_reference(path: Path) -> Reference:
    """Reads a model_configs.json. Raises TaskError if it has `problems`."""
    reference = parse_reference(read_document(path), str(path))
    if reference.problems:
        raise TaskError("\n".join(f"{path} {problem}." for problem in reference.problems))
    return reference


def is_built_without_secret(task: Task) -> bool:
    """Whether it records `secret: false`, so that anyone with its recipe can rebuild its answers.

    Imported tasks, those of 2020 and those that an earlier release finished record nothing.
    """
    return task.reference is not None and read_reference(task.reference).secret is False


def parse_reference(data: bytes, source: str) -> Reference:
    """Parses a model_configs.json, even one with `problems`, so that a site can correct it."""
    entries = by_model_name(parse_json(data, dict[str, _Entry], source), source)
    if not entries:
        raise TaskError(f"{source} lists no model.")
    names = dict.fromkeys(name for entry in entries.values() for name in entry.hparams)
    accuracies = {model: entry.metrics for model, entry in entries.items()}
    scale = accuracy_scale(accuracies)
    recorded = [entry.secret for entry in entries.values() if entry.secret is not None]
    axes = {name: _axis(name, entries, source) for name in names}
    unbinned = [str(sorted(entry.unbinned.items())) for entry in entries.values()]
    return Reference(
        models=tuple(entries),
        gaps=tuple((each.train_acc - each.test_acc) / scale for each in accuracies.values()),
        axes=axes,
        test_accuracies=tuple(each.test_acc / scale for each in accuracies.values()),
        problems=tuple(accuracy_problems(accuracies)),
        secret=all(recorded) if recorded else None,
        settings=numbered(zip(unbinned, *(axis.levels for axis in axes.values()), strict=True)),
    )


def reference_text(axes: Mapping[str, Axis], entries: Sequence[Mapping[str, Any]]) -> str:
    """The model_configs.json of model_0, model_1, and so on. `entries` has each one's other keys.

    A setting of the task goes in every entry, since 2020's readers take any key for a model.
    """
    reference = {
        str(number): {
            "hparams": {
                name: {
                    "possible_values": axis.values,
                    "current_value": axis.values[axis.levels[number]],
                }
                for name, axis in axes.items()
            },
            **entry,
        }
        for number, entry in enumerate(entries)
    }
    return json.dumps(reference, indent=1)


def check_reference(reference: Reference, models: Sequence[str]) -> list[str]:
    """The problems of a reference, each as a sentence.

    It must list exactly these models, with possible accuracies.
    """
    problems = list(reference.problems)
    if absent := sorted(set(reference.models) - set(models)):
        problems.append(f"lists models that have no folder: {listing(absent)}")
    if unlisted := sorted(set(models) - set(reference.models)):
        problems.append(f"does not list {listing(unlisted)}")
    return [f"{REFERENCE_FILE} {problem}." for problem in problems]


def _axis(name: str, entries: dict[str, _Entry], source: str) -> Axis:
    if lacking := [model for model, entry in entries.items() if name not in entry.hparams]:
        raise TaskError(f"{source}: the hyperparameter {name} is missing from {listing(lacking)}.")
    settings = {model: entry.hparams[name] for model, entry in entries.items()}
    values = {
        _comparison_key(str(v)): v for setting in settings.values() for v in setting.possible_values
    }
    level = {key: index for index, key in enumerate(values)}
    levels = []
    for model, setting in settings.items():
        if (key := _comparison_key(str(setting.current_value))) not in level:
            raise TaskError(
                f"{source}: {model} has {name} = {setting.current_value!r}, "
                f"which is not among its possible values ({listing(values.values())})."
            )
        levels.append(level[key])
    return Axis(tuple(values.values()), tuple(levels))


@lru_cache(1024)
def _comparison_key(text: str) -> Hashable:
    """A key that is equal for the spellings of a value: 256, 256.0 and "256"; true and "True"."""
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    try:
        number = float(text)
    except ValueError:
        return text
    return number if number == number and "_" not in text else text
