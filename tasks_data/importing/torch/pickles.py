"""Reads the tensors in a file that `torch.save` wrote, without running anything in it.

Every class and function that the pickle names is replaced by a record of how it was used. So
unlike `torch.load(weights_only=True)`, this passes over whatever lies beside the tensors.
"""

import pickle
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor

from tasks_data.base.errors import InputError, as_input_error

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_MAX_VALUES = 1_000_000
_DTYPES = {
    "torch.DoubleStorage": torch.float64,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.LongStorage": torch.int64,
    "torch.IntStorage": torch.int32,
    "torch.ShortStorage": torch.int16,
    "torch.CharStorage": torch.int8,
    "torch.ByteStorage": torch.uint8,
    "torch.BoolStorage": torch.bool,
    "torch.ComplexFloatStorage": torch.complex64,
    "torch.ComplexDoubleStorage": torch.complex128,
}
_TENSORS = ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
_TENSOR_WRAPPERS = (
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
)
_SAVE_WEIGHTS = 'torch.save(model.state_dict(), "model.pt")'


class _Record:
    """Stands for any object: the name of its class or function, its arguments, items and state."""

    name = ""
    arguments: tuple[Any, ...]
    items: dict[Any, Any]
    state: Any

    def __new__(cls, *arguments: Any, **keywords: Any) -> "_Record":
        record = super().__new__(cls)
        record.arguments, record.items, record.state = arguments, {}, None
        return record

    def __call__(self, *arguments: Any) -> "_Record":
        return _Record()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def extend(self, values: Iterable[Any]) -> None:
        """Drops the elements of an object that is like a list."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> type[_Record]:
        return type("_Record", (_Record,), {"name": f"{module}.{name}"})

    def persistent_load(self, identifier: Any) -> Any:
        """A storage's key. The device that it was saved from is ignored."""
        if identifier[0] == "module":  # The old format names a module's class in this way.
            return identifier[1]
        _, kind, key, *_ = identifier
        self.dtypes[key] = _DTYPES.get(kind.name.replace(".cuda.", "."), torch.uint8)
        return str(key)


def read_pickled_tensors(path: Path) -> dict[str, Tensor]:
    """The tensors on the CPU, each by its keys in the nested dicts, joined with dots."""
    with as_input_error("it is damaged, or torch.save did not write it"), path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
        file.seek(0)
        return _read_zip(file) if is_zip else _read_legacy(file)


def _read_zip(file: IO[bytes]) -> dict[str, Tensor]:
    with zipfile.ZipFile(file) as archive:
        members = {name.partition("/")[2]: name for name in archive.namelist()}
        if members.keys() & {"constants.pkl", "archive_format", "serialized_state_dict.pt"}:
            raise program_error("TorchScript" if "constants.pkl" in members else "a .pt2 program")
        if "data.pkl" not in members:
            raise ValueError("the zip has no data.pkl")
        if "byteorder" in members and archive.read(members["byteorder"]) != b"little":
            raise InputError("it was saved on a big-endian machine. Save it as safetensors")
        with archive.open(members["data.pkl"]) as stream:
            unpickler = _Unpickler(stream)
            root = unpickler.load()
        return _tensors(root, unpickler.dtypes, lambda key: archive.read(members[f"data/{key}"]))


def _read_legacy(file: IO[bytes]) -> dict[str, Tensor]:
    """The format before PyTorch 1.6: five pickles, and then each storage after its length."""
    magic, _, _ = (_Unpickler(file).load() for _ in range(3))
    if magic != _LEGACY_MAGIC:
        raise ValueError("it does not begin as such a file does")
    unpickler = _Unpickler(file)
    root, storages = unpickler.load(), {}
    for key in _Unpickler(file).load():
        (length,) = struct.unpack("<q", file.read(8))
        storages[key] = file.read(length * unpickler.dtypes[key].itemsize)
    return _tensors(root, unpickler.dtypes, storages.pop)


def program_error(kind: str) -> InputError:
    return InputError(
        f"it is {kind}, on which hooks do not fire and measures find no layers. Save the original "
        f"model with {_SAVE_WEIGHTS}, and give its code as the factory"
    )


def _tensors(
    root: Any, dtypes: dict[str, torch.dtype], read: Callable[[str], bytes]
) -> dict[str, Tensor]:
    @cache
    def storage(key: str) -> Tensor:
        content = bytearray(read(key))
        if not content:
            return torch.empty(0, dtype=dtypes[key])
        return torch.frombuffer(content, dtype=dtypes[key])

    tensors, has_model = {}, False
    for key, record in _records(root):
        name, arguments = record.name, record.arguments
        while name in _TENSOR_WRAPPERS:
            name, arguments = arguments[0].name, arguments[0].arguments
        if name == "torch._tensor._rebuild_from_type_v2":
            name, arguments = arguments[0].name, arguments[2]
        if name in _TENSORS and not any(arguments[6:]):  # A seventh marks a conjugate view.
            source, offset, shape, stride = arguments[:4]
            tensors[key] = storage(source).as_strided(shape, stride, offset)
        elif isinstance(record.state, dict) and "_modules" in record.state:
            has_model |= "hyper_parameters" not in key
    if has_model and not any(key.endswith("weight") for key in tensors):
        raise InputError(
            "it is a whole pickled model, which cannot be read without running code. "
            f"Save its weights with {_SAVE_WEIGHTS}"
        )
    return tensors


def _records(root: Any) -> Iterator[tuple[str, _Record]]:
    """The objects under text keys. An optimizer's state has numbers as keys, and is not read."""
    values = [("", root)]
    for path, value in values:
        if isinstance(value, _Record):
            yield path.removeprefix("."), value
            is_of_python_2 = value.name == "collections.OrderedDict" and value.arguments
            value = dict(value.arguments[0]) if is_of_python_2 else value.items
        if isinstance(value, dict):
            values += [(f"{path}.{k}", inner) for k, inner in value.items() if isinstance(k, str)]
        if len(values) > _MAX_VALUES or len(path) > 1000:
            raise ValueError("its dicts are too large, or contain themselves")
