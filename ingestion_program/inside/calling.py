"""Calls a submission's `complexity`, and reads its result."""

import inspect
import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ingestion_program.backends.base import Backend
from tasks_data.base.errors import InputError


class BadValue(InputError):
    """The result is no finite number."""


def call_complexity(
    backend: Backend, complexity: Callable[..., object], model: Any, dataset: Any, folder: Path
) -> float:
    """Returns the result as a float. Raises `BadValue` if it is no finite number."""
    wants_folder = "program_dir" in inspect.signature(complexity).parameters
    options = {"program_dir": str(folder)} if wants_folder else {}
    return _as_number(backend.to_numpy(complexity(model, dataset, **options)))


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
