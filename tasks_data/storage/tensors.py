"""A PyTorch model's weights in a safetensors file, read and written without PyTorch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from tasks_data.base.errors import TaskError, as_input_error, require_file

State = Mapping[str, np.ndarray]
"""A `state_dict` as arrays. Of the keys that name one tied tensor, one is enough."""

_DTYPES = {"F16", "F32", "F64", "BOOL", "U8", "I8", "I16", "I32", "I64", "C64"}
TORCH_SAVE_STARTS = (b"PK\x03\x04", b"\x80\x02\x8a\x0a")
"""How a file of `torch.save` begins, in its present format and in the older one."""


def write_tensors(path: Path, state: State) -> None:
    """Writes the arrays with no metadata, so that equal weights give equal files."""
    path.write_bytes(save({key: np.asarray(array, order="C") for key, array in state.items()}))


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    with _open(path) as (file, keys):
        return {key: file.get_tensor(key) for key in keys}


def tensor_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """Reads only the header."""
    with _open(path) as (file, keys):
        return {key: tuple(file.get_slice(key).get_shape()) for key in keys}


def non_finite_tensors(path: Path) -> list[str]:
    """The keys of the tensors that hold NaN or an infinity. It reads one tensor at a time.

    An attention mask, which holds only minus infinity and zeros, counts as finite.
    """
    with _open(path) as (file, keys):
        return [key for key in keys if not is_finite_or_mask(file.get_tensor(key))]


def is_finite_or_mask(array: np.ndarray) -> bool:
    if np.isfinite(array).all():
        return True
    is_zero = array == 0
    return bool(is_zero.any() and (is_zero | (array == -np.inf)).all())


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, list[str]]]:
    require_file(path)
    with as_input_error(f"{path} is not a safetensors file"):
        with path.open("rb") as raw:
            if raw.read(4) in TORCH_SAVE_STARTS:
                raise TaskError(
                    f"{path} was written by torch.save, and a task holds no pickles. "
                    "`pgdl task import` converts it to safetensors."
                )
        with safe_open(path, "numpy") as file:
            keys = file.keys()
            for key in keys:
                if (dtype := file.get_slice(key).get_dtype()) not in _DTYPES:
                    raise TaskError(f"{path} holds {key} as {dtype}. Store it as float32.")
            yield file, keys
