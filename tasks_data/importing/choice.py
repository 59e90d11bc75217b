"""Chooses the importer for a table's models, without loading a framework."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tasks_data.importing.importer import Importer
from tasks_data.importing.keras.importer import KerasImporter
from tasks_data.importing.runs import Run

_TORCH_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".tar", ".pt2")


def choose_importer(runs: Sequence[Run], data: Mapping[str, Any], factory: Any) -> Importer:
    if factory is not None or _is_torch(runs[0].model):
        from tasks_data.importing.torch.importer import TorchImporter

        return TorchImporter(data, factory)
    return KerasImporter(data)


def _is_torch(model: Any) -> bool:
    """Whether it is a checkpoint, a timm or transformers folder, a module or a state_dict."""
    if isinstance(model, Path):
        return model.suffix.lower() in _TORCH_SUFFIXES or (model / "config.json").is_file()
    return isinstance(model, Mapping) or hasattr(model, "state_dict")
