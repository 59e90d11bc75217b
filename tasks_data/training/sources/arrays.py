"""Reads and validates a user's .npz file of inputs and labels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.training.sources import Source

Pair = tuple[np.ndarray, np.ndarray]

_LARGEST = float(np.finfo(np.float32).max)


def read_npz(path: Path) -> Source:
    """Reads a dataset. uint8 is pixels, a matrix of other integers token ids, the rest float32."""
    source = Source.from_parts(*read_pairs(path))
    inputs = source.inputs
    if inputs.dtype == np.uint8:
        return source
    if inputs.dtype.kind in "iu" and inputs.ndim == 2:
        if inputs.min() < 0 or inputs.max() >= 2**24:
            raise InputError(
                f"{path}: a matrix of integers is read as token ids, which run from 0 to 16 "
                "million. Save other numbers as float32."
            )
        return source._replace(inputs=inputs.astype(np.int32))
    return source._replace(inputs=inputs.astype(np.float32))


def read_pairs(path: Path) -> list[Pair]:
    """(x_train, y_train) and perhaps (x_test, y_test), or else (x, y), with one label each."""
    arrays = _read(path)
    suffixes = [s for s in ("_train", "_test") if {f"x{s}", f"y{s}"} & arrays.keys()]
    suffixes = suffixes if "_train" in suffixes else [""]
    if lacking := [f"{a}{s}" for s in suffixes for a in "xy" if f"{a}{s}" not in arrays]:
        raise InputError(
            f"{path} lacks {listing(lacking)}. It needs x and y, or x_train and y_train, "
            f"with x_test and y_test if you like. It holds {listing(arrays)}."
        )
    return checked_parts({f"x{s}": (arrays[f"x{s}"], arrays[f"y{s}"]) for s in suffixes}, path)


def checked_parts(parts: Mapping[str, Pair], path: Path) -> list[Pair]:
    """Validates the parts of one dataset, whose inputs must share one shape and kind."""
    pairs = [checked_pair(*pair, f"{path}: {name}") for name, pair in parts.items()]
    if len({(x.shape[1:], x.dtype == np.uint8, x.dtype.kind == "f") for x, _ in pairs}) > 1:
        found = (f"{name} is {x.dtype}{list(x.shape)}" for name, (x, _) in parts.items())
        raise InputError(f"{path}: the inputs differ in shape or type: {listing(found)}.")
    return pairs


def checked_pair(inputs: np.ndarray, labels: np.ndarray, name: str) -> Pair:
    """Validates inputs and labels, and flattens labels given as a column or one-hot.

    Whole floats become integers. `name` identifies the pair in errors.
    """
    if inputs.ndim < 2 or not inputs.size or inputs.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be numbers, one example a row, not {inputs.dtype}{list(inputs.shape)}."
        )
    if not -_LARGEST <= float(inputs.min()) <= float(inputs.max()) <= _LARGEST:
        raise InputError(f"{name} holds a number that is not finite as a float32.")
    if labels.dtype.kind not in "biufSU":
        raise InputError(f"{name} has labels of the type {labels.dtype}, not numbers or names.")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.shape != (len(inputs),):
        raise InputError(
            f"{name} has {len(inputs):,} examples, and its labels have the shape {labels.shape}."
        )
    if labels.dtype.kind == "f":
        if not ((np.abs(labels) < np.float64(2**53)) & (labels == labels.round())).all():
            raise InputError(f"{name} has labels that are not whole numbers or names.")
        labels = labels.astype(int)
    return inputs, labels


def _read(path: Path) -> dict[str, np.ndarray]:
    with (
        as_input_error(f"{path} is not an .npz file of plain arrays"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        return {name.lower(): np.asarray(archive[name]) for name in archive}
