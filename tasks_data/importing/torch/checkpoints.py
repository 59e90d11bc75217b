"""Reads the tensors of a checkpoint, a model's folder, a module or a state_dict."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from safetensors.torch import load_file
from torch import Tensor, nn

from tasks_data.base.errors import InputError, as_input_error, listing, require_file
from tasks_data.importing.torch.pickles import program_error, read_pickled_tensors
from tasks_data.readers.documents import parse_json, read_bytes
from tasks_data.storage.tensors import TORCH_SAVE_STARTS

_FOLDER_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class _ShardIndex(BaseModel):
    weight_map: dict[str, str]


def read_checkpoint(source: Any) -> dict[str, Tensor]:
    """All the tensors on the CPU. The keys of nested dicts are joined with dots."""
    if isinstance(source, Path):
        tensors = _read_folder(source) if source.is_dir() else _read_file(source)
    elif isinstance(source, torch.jit.ScriptModule):
        raise program_error("TorchScript")
    elif isinstance(source, nn.Module | Mapping):
        tensors = dict(_flatten(source, ""))
    else:
        raise InputError(f"it is a {type(source).__name__}, not a path, a module or a state_dict")
    if not tensors:
        raise InputError("it holds no state_dict")
    return tensors


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Tensor]]:
    value = value.state_dict() if isinstance(value, nn.Module) else value
    if isinstance(value, Tensor):
        yield path.removeprefix("."), value.detach().cpu()
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            if isinstance(key, str):
                yield from _flatten(inner, f"{path}.{key}")


def _read_file(path: Path) -> dict[str, Tensor]:
    require_file(path)
    with path.open("rb") as file:
        start = file.read(24)
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is only a pointer of Git LFS. Run: git lfs pull")
    if path.suffix.lower() == ".pt2":
        raise program_error("a .pt2 program")
    is_pickle = start.startswith(TORCH_SAVE_STARTS)
    if not is_pickle and (start[8:9] == b"{" or path.suffix.lower() == ".safetensors"):
        with as_input_error(f"{path.name} is not a whole safetensors file"):
            return load_file(path)
    return read_pickled_tensors(path)


def _read_folder(folder: Path) -> dict[str, Tensor]:
    for name in _FOLDER_WEIGHTS:
        if (folder / name).is_file():
            return _read_file(folder / name)
        if (index := folder / f"{name}.index.json").is_file():
            shards = set(parse_json(read_bytes(index), _ShardIndex, index.name).weight_map.values())
            if outside := [shard for shard in shards if Path(shard).name != shard]:
                raise InputError(f"{index.name} names {listing(outside)}, outside its folder")
            return {k: t for s in sorted(shards) for k, t in _read_file(folder / s).items()}
    raise InputError(f"the folder has neither {' nor '.join(_FOLDER_WEIGHTS)}, whole or in shards")
