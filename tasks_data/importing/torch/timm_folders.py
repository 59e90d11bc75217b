"""Converts timm's config.json to the arguments of the built-in factory."""

from typing import Any

from torch import nn

from tasks_data.importing.torch.checkpoints import read_checkpoint
from tasks_data.importing.torch.library_folders import TRAINING_SETTING, LibraryModel
from tasks_data.torch.factories.timm import OPTIONS, build


def read_timm(config: dict[str, Any], weights: Any) -> LibraryModel:
    described = config.get("pretrained_cfg", config)  # Old folders have all at the top level.
    arguments = {"architecture": config["architecture"]}
    if (classes := config.get("num_classes", described.get("num_classes"))) is not None:
        arguments["num_classes"] = classes
    if size := described.get("input_size"):
        arguments["in_chans"] = size[0]
        if described.get("fixed_input_size"):
            arguments["img_size"] = size[1:]
    for key, value in (config.get("model_args") or {}).items():
        if key != "architecture" and (key in OPTIONS or not TRAINING_SETTING.search(key)):
            arguments[key] = value
    model = build(**arguments)
    # timm itself ignores this entry, though an older export has no other record of its pooling.
    if (pooling := config.get("global_pool")) and _pooling(model) not in (None, pooling):
        arguments["global_pool"] = pooling
        model = build(**arguments)
    return LibraryModel("timm", arguments, model, read_checkpoint(weights))


def _pooling(model: nn.Module) -> str | None:
    for owner in (getattr(model, "head", None), model):
        pooling = getattr(owner, "global_pool", getattr(owner, "pool_type", None))
        if isinstance(kind := getattr(pooling, "pool_type", pooling), str):
            return kind
    return None
