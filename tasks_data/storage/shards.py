"""Reads and writes the TFRecord shards of a dataset: (input, int32 label) records.

Inputs are float32, as in 2020, or int32 for token ids. The record of a graph has its nodes'
features as the input, and also `edge_index` and perhaps `edge_attr`.
"""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from google.protobuf.message import DecodeError

from tasks_data.base.errors import TaskError, require_file
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.storage.messages import Example, Tensor

_DTYPE_CODES = {"float32": 1, "int32": 3}
_DTYPES = {code: name for name, code in _DTYPE_CODES.items()}
_MAX_DIMENSIONS = 31  # NumPy 1 has 32, and the examples take one.
_HEADER = struct.Struct("<8s4s")


def read_examples(shards: Sequence[Path]) -> Iterator[tuple[Any, int]]:
    """Yields every example in order. Its input is an array, or a `Graph` in a dataset of graphs.

    Raises TaskError on damage, on an invalid graph, or on mixed shapes or types.
    """
    first = None
    for shard in shards:
        require_file(shard)
        number = 1
        try:
            for record in _records(shard):
                inputs, label = _parse(record)
                first = inputs if first is None else first
                _require_like(inputs, first)
                yield inputs, label
                number += 1
        except (ValueError, DecodeError) as error:
            raise TaskError(f"{shard}, record {number}: {error}.") from error


def write_shard(
    path: Path, inputs: np.ndarray | Graphs, labels: np.ndarray, dtype: str = "float32"
) -> None:
    """Writes an array's examples as `dtype`, and graphs with the types that they have."""
    examples: Iterable[Any] = (
        inputs if isinstance(inputs, Graphs) else inputs.astype(dtype, copy=False)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for one, label in zip(examples, labels.astype(np.int32), strict=True):
            example = Example()
            for key, array in (_features(one) | {b"output": label}).items():
                example.features.feature.add(key=key).value.bytes_list.value.append(_pack(array))
            record = example.SerializeToString()
            length = len(record).to_bytes(8, "little")
            file.write(length + _checksum(length) + record + _checksum(record))


def _features(inputs: np.ndarray | Graph) -> dict[bytes, np.ndarray]:
    arrays = inputs if isinstance(inputs, Graph) else (inputs,)
    pairs = zip((b"inputs", b"edge_index", b"edge_attr"), arrays, strict=False)
    return {key: array for key, array in pairs if array is not None}


def _require_like(inputs: np.ndarray | Graph, first: np.ndarray | Graph) -> None:
    if isinstance(inputs, Graph) or isinstance(first, Graph):
        found, needed = (
            x.describe() if isinstance(x, Graph) else "a tensor" for x in (inputs, first)
        )
        if found != needed:
            raise ValueError(f"its input is {found}, not {needed}")
    elif inputs.shape != first.shape:
        raise ValueError(f"its input has the shape {inputs.shape}, not {first.shape}")
    elif inputs.dtype != first.dtype:
        raise ValueError(f"its input is {inputs.dtype}, not {first.dtype}")


def _records(shard: Path) -> Iterator[bytes]:
    left = shard.stat().st_size
    with shard.open("rb") as file:
        while left:
            length, checksum = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
            if checksum != _checksum(length):
                raise ValueError("it is damaged, or this is not an uncompressed TFRecord file")
            size = int.from_bytes(length, "little")
            left -= _HEADER.size + size + 4
            if left < 0:
                raise ValueError("the file is cut short")
            record = file.read(size)
            if file.read(4) != _checksum(record):
                raise ValueError("it is damaged")
            yield record


def _checksum(data: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc: int = google_crc32c.value(data)
    return ((((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


def _parse(record: bytes) -> tuple[np.ndarray | Graph, int]:
    entries = Example.FromString(record).features.feature
    features = {entry.key: entry.value.bytes_list.value for entry in entries}
    inputs = _unpack(features.get(b"inputs", ()), "inputs", ("float32", "int32"))
    label = _unpack(features.get(b"output", ()), "output", ("int32",))
    if label.size != 1:
        raise ValueError(f"its output has the shape {label.shape}, and must be one label")
    if b"edge_index" not in features:
        return inputs, int(label.item())
    graph = Graph(inputs, _unpack(features[b"edge_index"], "edge_index", ("int32",)))
    if b"edge_attr" in features:
        edge_attr = _unpack(features[b"edge_attr"], "edge_attr", ("float32", "int32"))
        graph = graph._replace(edge_attr=edge_attr)
    graph.validate()
    return graph, int(label.item())


def _unpack(feature: Sequence[bytes], name: str, dtypes: Sequence[str]) -> np.ndarray:
    if len(feature) != 1:
        raise ValueError(f"it has no bytes feature {name!r}")
    tensor = Tensor.FromString(feature[0])
    dtype = _DTYPES.get(tensor.dtype, "")
    if dtype not in dtypes:
        raise ValueError(f"its feature {name!r} is not a serialized {' or '.join(dtypes)} tensor")
    if (count := len(tensor.tensor_shape.dim)) > _MAX_DIMENSIONS:
        raise ValueError(f"its feature {name!r} has {count:,} dimensions")
    shape = [dimension.size for dimension in tensor.tensor_shape.dim]
    listed = tensor.float_val if dtype == "float32" else tensor.int_val
    values = np.array(listed, dtype) if listed else np.frombuffer(tensor.tensor_content, dtype)
    if values.size != math.prod(shape):
        raise ValueError(f"its feature {name!r} has {values.size} values for the shape {shape}")
    return values.reshape(shape)


def _pack(array: np.ndarray) -> bytes:
    tensor = Tensor(
        dtype=_DTYPE_CODES[array.dtype.name],
        tensor_shape={"dim": [{"size": size} for size in array.shape]},
        tensor_content=array.tobytes(),
    )
    return bytes(tensor.SerializeToString())
