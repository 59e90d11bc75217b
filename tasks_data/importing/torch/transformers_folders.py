"""Converts the config.json and the weights of a transformers model for the built-in factory."""

import copy
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers.utils import logging

from tasks_data.base.errors import InputError, listing
from tasks_data.importing.torch.checkpoints import read_checkpoint
from tasks_data.importing.torch.library_folders import TRAINING_SETTING, LibraryModel
from tasks_data.torch.factories.plain_values import is_plain, require_plain
from tasks_data.torch.factories.transformers import Classifier, config_keys, model_class

_UNSUPPORTED = {
    "auto_map": "is built by code of its own. Give that code as the factory",
    "quantization_config": "is quantized. Save it with floating-point weights",
    "per_layer_config": "has settings for single layers. Write a factory that builds it",
}


def read_transformers(document: dict[str, Any], weights: Any) -> LibraryModel:
    for key, reason in _UNSUPPORTED.items():
        if document.get(key):
            raise InputError(f"its config.json has {key}, so it {reason}")
    if not document.get("architectures"):
        raise InputError("its config.json names no class under architectures")
    architecture = document["architectures"][0]
    kind = model_class(architecture)
    keys = config_keys(kind)
    settings = {key: value for key, value in document.items() if _is_read(key, value, keys)}
    require_plain(settings)
    if document.get("id2label"):
        settings["num_labels"] = len(document["id2label"])
    with _quiet():
        config = kind.config_class(**settings)
        stored = json.loads(json.dumps(config.to_dict())) | {"num_labels": config.num_labels}
        model = Classifier(_load(kind, config, weights))
    kept = {k: stored[k] for k in sorted(keys & stored.keys()) if not TRAINING_SETTING.search(k)}
    arguments = {"architecture": architecture, "config": kept}
    return LibraryModel("transformers", arguments, model, copy.deepcopy(model.state_dict()))


def _is_read(key: str, value: Any, declared: set[str]) -> bool:
    """Older configs have other names for some settings, which the config's class converts."""
    is_number = isinstance(value, int | float) and is_plain(key) and not key.startswith("output_")
    return key in declared or key == "rope_scaling" or (is_number and key != "reference_compile")


def _load(kind: Any, config: Any, weights: Any) -> Any:
    """Loads through the library, which renames the keys of its older versions."""
    model, report = kind.from_pretrained(
        None,
        config=config,
        state_dict=read_checkpoint(weights),
        dtype=torch.float32,
        attn_implementation="eager",
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    problems = {
        "lacks": report["missing_keys"],
        # Some classifiers are saved with their base model's pooler, which they do not use.
        "has the unknown": [key for key in report["unexpected_keys"] if ".pooler." not in key],
        "has other shapes for": [key for key, *_ in report["mismatched_keys"]],
    }
    if found := [f"{verb} {listing(sorted(keys), 3)}" for verb, keys in problems.items() if keys]:
        raise InputError(f"the checkpoint does not fit {kind.__name__}: it {'; it '.join(found)}")
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides the library's progress bars and reports, which it would print for every model."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
