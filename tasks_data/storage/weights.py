"""Keras 2 `save_weights` HDF5 files, read and written without TensorFlow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tasks_data.base.errors import TaskError, as_input_error, require_file
from tasks_data.readers.hdf5 import listed_members, open_hdf5

_MAX_COMPRESSION_RATIO = 1000  # about what Deflate makes of zeros
_ALIGNMENT = 64


def read_weights(path: Path) -> list[np.ndarray]:
    """The arrays in the order of `model.get_weights()`."""
    with _arrays(path) as arrays:
        return [_read_aligned(array) for array in arrays]


def map_weights(path: Path) -> list[np.ndarray]:
    """As `read_weights`, but copy-on-write from the file, which must not change afterwards."""
    with _arrays(path) as arrays:
        content = np.memmap(path, np.uint8, mode="c")
        return [
            np.ndarray(array.shape, array.dtype, content, array.id.get_offset())
            if _is_mappable(array)
            else _read_aligned(array)
            for array in arrays
        ]


def weight_shapes(path: Path) -> list[tuple[int, ...]]:
    with _arrays(path) as arrays:
        return [array.shape for array in arrays]


def are_finite(path: Path) -> bool:
    with _arrays(path) as arrays:
        return all(np.isfinite(array[()]).all() for array in arrays)


def write_weights(path: Path, layers: Sequence[Sequence[np.ndarray]]) -> None:
    """Writes each layer's arrays under neutral names; Keras matches them by order."""
    with h5py.File(path, "w") as file:
        file.attrs["backend"] = "tensorflow"
        file.attrs["keras_version"] = "2.4.0"
        file.attrs["layer_names"] = np.array([f"layer_{i}" for i in range(len(layers))], "S")
        for index, arrays in enumerate(layers):
            group = file.create_group(f"layer_{index}")
            names = [f"weight_{position}" for position in range(len(arrays))]
            group.attrs["weight_names"] = np.array(names, "S")
            for name, array in zip(names, arrays, strict=True):
                group[name] = array


def _is_mappable(array: h5py.Dataset) -> bool:
    """Whether it is stored in one piece, just as NumPy would hold it."""
    offset = array.id.get_offset()
    is_whole = offset is not None and array.id.get_storage_size() == array.nbytes
    is_plain = array.id.get_type() == h5py.h5t.py_create(array.dtype)
    return bool(is_whole and is_plain and offset % array.dtype.itemsize == 0)


def _read_aligned(array: h5py.Dataset) -> np.ndarray:
    """Reads it to an address at which TensorFlow can use it without a copy."""
    memory = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    result = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % _ALIGNMENT)
    array.id.read(h5py.h5s.ALL, h5py.h5s.ALL, result)
    return result


@contextmanager
def _arrays(path: Path) -> Iterator[list[h5py.Dataset]]:
    require_file(path)
    with (
        as_input_error(f"{path} is not a Keras 2 weights file"),
        open_hdf5(path, str(path)) as file,
    ):
        root = file.get("model_weights", file)  # where `model.save` puts them
        layers = listed_members(root, "layer_names")
        arrays = [array for layer in layers for array in listed_members(layer, "weight_names")]
        _require_numbers(arrays, path)
        yield arrays


def _require_numbers(arrays: list[Any], path: Path) -> None:
    """Checks types and sizes before any array is read, since a small file can declare terabytes."""
    if not all(isinstance(a, h5py.Dataset) and a.size and a.dtype.kind in "fiub" for a in arrays):
        raise TaskError(f"{path} holds weights that are not numbers.")
    if sum(array.nbytes for array in arrays) > _MAX_COMPRESSION_RATIO * path.stat().st_size:
        raise TaskError(f"{path} declares far more weights than it holds.")
