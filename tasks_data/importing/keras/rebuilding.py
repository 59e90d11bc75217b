"""Builds an imported model as a submission will get it. Importing this loads TensorFlow."""

import json
import math
from typing import Any, NamedTuple

import numpy as np

from tasks_data.base.errors import InputError, as_input_error
from tasks_data.importing.keras.conversion import Converted, convert
from tasks_data.importing.keras.heads import give_two_logits, require_no_head, with_two_logits
from tasks_data.importing.keras.saved import read_saved
from tasks_data.importing.runs import Run
from tasks_data.models.model_config import Architecture
from tasks_data.readers.documents import parse_json
from tasks_data.storage.writing import ModelContent, Weights
from tasks_data.tensorflow.model import build_model


class Rebuilt(NamedTuple):
    """An imported model: the content of its files, and the Keras model built from them."""

    content: ModelContent
    model: Any


def rebuild(run: Run, inputs: np.ndarray, labels: np.ndarray) -> Rebuilt:
    """Converts a run's model and builds it with its weights.

    Raises InputError if it does not take such inputs, or lacks a logit for one of the labels.
    """
    saved, shape = read_saved(run.model), inputs.shape[1:]
    with as_input_error(f"Keras 2 cannot run it on inputs of the shape {shape}"):
        trained = convert(saved, shape)
        config, model, initial = trained.config, _build(trained.config), None
        if run.initial_model is not None:
            untrained = convert(read_saved(run.initial_model), shape)
            if _without_statistics(untrained.config) != _without_statistics(config):
                raise InputError("its initial_model has other layers")
            initial = _load_weights(model, untrained)
        weights = _load_weights(model, trained)
        if labels.max() <= 1 and math.prod(model.output.shape[1:]) == 1:
            shapes = {layer.name: tuple(layer.output.shape[1:]) for layer in model.layers}
            if give_two_logits(config["model_config"], shapes):
                weights, initial = with_two_logits(weights), initial and with_two_logits(initial)
            model = _build(config)
            model.set_weights([array for layer in weights for array in layer])
            weights = [layer.get_weights() for layer in model.layers]
            initial = initial and _grouped_like(weights, initial)
        _require_logits(model, classes=max(2, labels.max() + 1))
    return Rebuilt(ModelContent(config, weights, initial), model)


def _build(config: dict[str, Any]) -> Any:
    architecture = parse_json(json.dumps(config).encode(), Architecture, "its config")
    require_no_head(architecture)
    return build_model(architecture)


def _without_statistics(config: dict[str, Any]) -> list[dict[str, Any]]:
    """A Normalization may have been adapted after the initial model was saved."""
    return [layer | {"mean": None, "variance": None} for layer in config["model_config"]]


def _load_weights(model: Any, converted: Converted) -> Weights:
    for layer in model.layers:
        name, arrays = converted.weights.get(layer.name, (layer.name, []))
        found, needed = ([tuple(a.shape) for a in each] for each in (arrays, layer.weights))
        if found != needed:
            raise ValueError(f"{name} has the weights {found}, and needs {needed}")
        layer.set_weights(arrays)
    return [layer.get_weights() for layer in model.layers]


def _grouped_like(layers: Weights, weights: Weights) -> Weights:
    arrays = (array for layer in weights for array in layer)
    return [[next(arrays) for _ in layer] for layer in layers]


def _require_logits(model: Any, classes: int) -> None:
    shape = tuple(model.output.shape[1:])
    if len(shape) != 1 or shape[0] < classes:
        raise InputError(
            f"it gives outputs of the shape {shape}, not one for each of {classes} classes"
        )
