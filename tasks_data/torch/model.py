"""Builds a task's model in PyTorch, so that it computes what Keras does."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.base.errors import TaskError
from tasks_data.models.factory_config import FactoryConfig, read_config
from tasks_data.models.layer_specs.specs import LayerSpec, layer_specs
from tasks_data.models.model_config import Architecture
from tasks_data.storage.layout import INITIAL_WEIGHTS_FILE, WEIGHTS_FILE, ModelFiles
from tasks_data.storage.weights import read_weights
from tasks_data.torch.factory_model import load_factory_model
from tasks_data.torch.layers import BuiltLayer, build_layer
from tasks_data.torch.layouts import input_layout
from tasks_data.torch.network import GraphNetwork, Network, SequentialNetwork
from tasks_data.torch.weights import KerasWeight


def build_model(architecture: Architecture) -> Network:
    """An untrained model on the CPU, in eval mode, with PyTorch's own initial weights.

    Raises TaskError if the architecture has obstacles.
    """
    return _build(architecture, "cpu")


def load_model(files: ModelFiles, device: str | torch.device = "cpu") -> nn.Module:
    """The trained model, in eval mode. It has `initial_state` only where the task provides it.

    This runs the model's code, if it has any. Outside a sandbox, ask `trust.is_trusted` first.
    """
    config = read_config(files.config)
    if isinstance(config, FactoryConfig):
        return load_factory_model(config, files, device)
    return _load_network(config, files, device)


def _load_network(
    architecture: Architecture, files: ModelFiles, device: str | torch.device
) -> Network:
    model = _build(architecture, "meta")
    model.load_state_dict(_read_state(model, files.weights, WEIGHTS_FILE, device), assign=True)
    model.keep_gradients_contiguous()
    if files.initial_weights:
        model.initial_state = _read_state(
            model, files.initial_weights, INITIAL_WEIGHTS_FILE, device
        )
    return model


def _build(architecture: Architecture, device: str) -> Network:
    specs = layer_specs(architecture)
    layers, layouts = [], [input_layout(len(architecture.input_shape))]
    weights: list[KerasWeight] = []
    for index, spec in enumerate(specs):
        inputs = [layouts[source] for source in (*spec.sources, *spec.mask_sources)]
        layer = build_layer(spec, inputs, index == len(specs) - 1, device)
        layers.append(layer.module)
        layouts.append(layer.layout)
        weights += _keras_weights(index, spec, layer)
    is_chain = all((*s.sources, *s.mask_sources) == (index,) for index, s in enumerate(specs))
    return (SequentialNetwork if is_chain else GraphNetwork)(layers, specs, layouts, weights).eval()


def _keras_weights(index: int, spec: LayerSpec, layer: BuiltLayer) -> Iterator[KerasWeight]:
    paths = {module: path for path, module in layer.module.named_modules(prefix=str(index))}
    for role, shape in spec.weights.items():
        module, attribute, order = layer.bindings[role]
        yield KerasWeight(
            name=f"{paths[module]}.{attribute}",
            layer=index,
            role=role,
            trainable=spec.arguments.trainable and not role.startswith("moving_"),
            shape=shape,
            torch_shape=tuple(getattr(module, attribute).shape),
            order=order or tuple(range(len(shape))),
        )


def _read_state(
    model: Network, path: Path, name: str, device: str | torch.device
) -> dict[str, Tensor]:
    arrays = read_weights(path)
    _require_shapes(arrays, model.keras_weights, name)
    read = {
        weight.name: weight.from_keras(torch.from_numpy(np.asarray(array, np.float32)))
        for weight, array in zip(model.keras_weights, arrays, strict=True)
    }
    state = model.state_dict()
    for key, tensor in state.items():
        state[key] = (read[key] if key in read else tensor.clone()).to(device)
    return state


def _require_shapes(
    arrays: Sequence[np.ndarray], weights: Sequence[KerasWeight], name: str
) -> None:
    for index, weight in enumerate(weights):
        if index == len(arrays) or arrays[index].shape != weight.shape:
            found = f"the shape {arrays[index].shape}" if index < len(arrays) else "nothing"
            raise TaskError(f"{name} has {found} where the model needs {weight.shape}.")
    if len(arrays) > len(weights):
        raise TaskError(f"{name} has {len(arrays) - len(weights)} more arrays than the model.")
