"""Reads a folder that timm or transformers saved, as a model of a built-in factory."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.base.temporary import temporary_folder
from tasks_data.readers.documents import parse_json, read_bytes
from tasks_data.torch.factories import built_in_factory

TRAINING_SETTING = re.compile(
    r"drop|initializer|init_(std|factor|scale|range)|momentum|weight_init|zero_init|checkpointing"
    r"|_loss|use_cache"
)
"""Matches the settings that do not change the logits, and could reveal hyperparameters."""


class LibraryModel(NamedTuple):
    """A built-in factory's arguments, and the model that its library builds from the whole config.

    `tensors` has the weights by the names that they have in `model`.
    """

    factory: str
    arguments: dict[str, Any]
    model: nn.Module
    tensors: dict[str, Tensor]


def is_library_model(model: Any) -> bool:
    """Whether it is a folder with a config.json, or a module of either library."""
    if isinstance(model, Path):
        return (model / "config.json").is_file()
    return type(model).__module__.startswith(("timm.models.", "transformers.models."))


def read_library_model(model: Any, weights: Any) -> LibraryModel:
    """Takes the config from the folder or module `model`, and the weights from a checkpoint."""
    return _read_folder(model, weights) if isinstance(model, Path) else _read_module(model, weights)


def _read_folder(folder: Path, weights: Any) -> LibraryModel:
    config = parse_json(read_bytes(folder / "config.json"), dict[str, Any], "its config.json")
    library = "transformers" if "model_type" in config else "timm"
    if library == "timm" and "architecture" not in config:
        raise InputError("its config.json is neither from timm nor from transformers")
    built_in_factory(library)  # Names the install command if the library is missing.
    with as_input_error(f"{library} cannot build it"):
        if library == "timm":
            from tasks_data.importing.torch.timm_folders import read_timm

            return read_timm(config, weights)
        from tasks_data.importing.torch.transformers_folders import read_transformers

        return read_transformers(config, weights)


def _read_module(module: nn.Module, weights: Any) -> LibraryModel:
    """Reads a module through the config that its library would save."""
    with temporary_folder() as folder, as_input_error("its config cannot be saved"):
        if type(module).__module__.startswith("timm."):
            from timm.models._hub import save_config_for_hf

            save_config_for_hf(module, str(folder / "config.json"))
        else:
            config: Any = module.config
            settings = config.to_dict() | {"architectures": [type(module).__name__]}
            (folder / "config.json").write_text(json.dumps(settings))
        return _read_folder(folder, weights)
