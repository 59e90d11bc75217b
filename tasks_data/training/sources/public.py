"""Digits, Fashion-MNIST and CIFAR-10: from a local copy where there is one, or else by Keras."""

import gzip
import io
import math
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.readers.documents import read_bytes
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework, installed_frameworks
from tasks_data.training.sources import Source
from tasks_data.training.sources.arrays import Pair, checked_pair, checked_parts

DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
_CIFAR_BYTES = 3 * 32 * 32


def digits() -> Source:
    from sklearn.datasets import load_digits  # takes a second to import

    found = load_digits()
    return Source.from_parts(((found.images / 16).astype(np.float32), found.target))


def fashion_mnist(folder: Path | None) -> Source:
    """Reads Fashion-MNIST. `folder` holds the four IDX files, with or without .gz."""
    if folder is None and not DEBIAN_FASHION_MNIST.is_dir():
        return _from_keras("fashion_mnist")
    folder = folder or DEBIAN_FASHION_MNIST
    parts = {
        part: (
            _idx(folder / f"{part}-images-idx3-ubyte", rank=3),
            _idx(folder / f"{part}-labels-idx1-ubyte", rank=1),
        )
        for part in ("train", "t10k")
    }
    return Source.from_parts(*checked_parts(parts, folder))


def cifar10(folder: Path | None) -> Source:
    """Reads CIFAR-10. `folder` holds the unpacked Python or binary version, or its folder."""
    if folder is None:
        return _from_keras("cifar10")
    tests = sorted(path for pattern in ("", "*/") for path in folder.glob(f"{pattern}test_batch*"))
    if not tests:
        raise InputError(f"{folder} is no folder with CIFAR-10's test_batch or test_batch.bin.")
    train = (_cifar_batch(tests[0].with_stem(f"data_batch_{n}")) for n in range(1, 6))
    images, labels = map(np.concatenate, zip(*train, strict=True))
    return Source.from_parts((images, labels), _cifar_batch(tests[0]))


def _from_keras(name: str) -> Source:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", Runtime().environment()["TF_CPP_MIN_LOG_LEVEL"])
    if Framework.TENSORFLOW not in installed_frameworks():
        raise InputError(
            f"Give a local copy of {name} as data.path, or with --data. "
            "Downloading it needs TensorFlow, which is not installed."
        )
    from tasks_data.training.tensorflow.downloads import download

    return download(name)


def _idx(path: Path, rank: int) -> np.ndarray:
    path = path if path.exists() else path.with_suffix(".gz")
    with as_input_error(f"{path} is not an IDX file of bytes"):
        data = gzip.decompress(read_bytes(path)) if path.suffix else read_bytes(path)
        shape = np.frombuffer(data, ">u4", rank, offset=4).tolist()
        if data[:4] != bytes([0, 0, 8, rank]) or len(data) != 4 + 4 * rank + math.prod(shape):
            raise ValueError("its header does not fit it")
        return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def _cifar_batch(path: Path) -> Pair:
    data = read_bytes(path)
    with as_input_error(f"{path} is not a batch of CIFAR-10"):
        if path.suffix == ".bin":
            records = np.frombuffer(data, np.uint8).reshape(-1, 1 + _CIFAR_BYTES)
            pixels, labels = records[:, 1:], records[:, 0]
        else:
            batch = _ArraysOnly(io.BytesIO(data), encoding="bytes").load()
            pixels, labels = batch[b"data"], np.array(batch[b"labels"], np.uint8)
        planes = pixels.astype(np.uint8, casting="no", copy=False).reshape(-1, 3, 32, 32)
        return checked_pair(planes.transpose(0, 2, 3, 1), labels, str(path))


class _ArraysOnly(pickle.Unpickler):
    """An unpickler that can create only NumPy arrays, so that the file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy":
            known = {"ndarray": np.ndarray, "dtype": np.dtype}
            if found := (known | {"_reconstruct": np.empty(0).__reduce__()[0]}).get(name):
                return found
        raise pickle.UnpicklingError(f"it names {module}.{name}")
