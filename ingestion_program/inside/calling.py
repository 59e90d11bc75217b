"""Calls a submission's `complexity`, and reads its result."""

import inspect
import math
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ingestion_program.backends.base import Backend
from ingestion_program.contract.local_call import (
    MAX_NAME_BYTES,
    MAX_NAMED_VALUES,
    is_value_name,
)
from tasks_data.base.errors import InputError, listing


class BadValue(InputError):
    """The result is no finite number. Of a dict, `named_values` has those that are."""

    def __init__(
        self, message: str, named_values: Mapping[str, float | None] | None = None
    ) -> None:
        super().__init__(message)
        self.named_values = dict(named_values or {})


def call_complexity(
    backend: Backend, complexity: Callable[..., object], model: Any, dataset: Any, folder: Path
) -> float:
    """Returns the result as a float. Raises `BadValue` if it is no finite number."""
    result = complexity(model, dataset, **_if_named(complexity, program_dir=str(folder)))
    if isinstance(result, Mapping):
        raise BadValue(
            f"complexity returned {reprlib.repr(result)}. A site takes one number; "
            "a dict is only for local runs."
        )
    return _as_number(backend.to_numpy(result))


def call_locally(
    backend: Backend,
    complexity: Callable[..., object],
    model: Any,
    dataset: Any,
    folder: Path,
    parameters: Mapping[str, object],
    seed: int | None,
) -> float | dict[str, float]:
    """As `call_complexity`, with keyword arguments, and for a result that may be a dict."""
    offered = _if_named(complexity, program_dir=str(folder), seed=seed)
    result = complexity(model, dataset, **offered, **parameters)
    if isinstance(result, Mapping):
        return _as_named_values(backend, result)
    return _as_number(backend.to_numpy(result))


def _if_named(complexity: Callable[..., object], **offered: object) -> dict[str, object]:
    named = inspect.signature(complexity).parameters
    return {name: value for name, value in offered.items() if name in named and value is not None}


def _as_named_values(backend: Backend, result: Mapping[Any, object]) -> dict[str, float]:
    if not 0 < len(result) <= MAX_NAMED_VALUES:
        raise BadValue(
            f"complexity returned a dict of {len(result):,} values. "
            f"It may have 1 to {MAX_NAMED_VALUES}."
        )
    values, bad = {}, []
    for name, value in result.items():
        if not is_value_name(name):
            raise BadValue(
                f"complexity returned a dict with the key {reprlib.repr(name)}. "
                f"A key must be one line of text, of at most {MAX_NAME_BYTES} bytes."
            )
        try:
            values[name] = _as_number(backend.to_numpy(value))
        except BadValue:
            bad.append(f"{reprlib.repr(value)} for {name}")
    if bad:
        raise BadValue(f"complexity returned {listing(bad)}.", dict.fromkeys(result) | values)
    return values


def _as_number(result: Any) -> float:
    found = None
    if isinstance(result, np.ndarray):
        array = np.asarray(result)
        if array.size == 1:  # In 2020 float() took any array of one element.
            result = array.item()
        else:
            found = f"an array of the shape {array.shape}"
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(value := float(result)):
            return value
    raise BadValue(f"complexity returned {found or reprlib.repr(result)}.")
