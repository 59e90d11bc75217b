"""Assembles batch, layer and group normalization."""

import math

import torch
from torch import nn

from tasks_data.models.layer_specs import normalization as specs
from tasks_data.models.layer_specs.base import positive_axes
from tasks_data.torch.assembly import Assembly, Binding
from tasks_data.torch.layouts import with_first, with_last

_BATCH_NORMS = {1: nn.BatchNorm1d, 2: nn.BatchNorm1d, 3: nn.BatchNorm2d, 4: nn.BatchNorm3d}


def add_batch_norm(layer: Assembly, arguments: specs.BatchNormalization) -> None:
    shape = layer.input_shape
    axes = sorted(positive_axes(arguments.axis, shape))
    layer.arrange(with_first(axes, len(shape)))
    features = math.prod(shape[axis - 1] for axis in axes)
    is_plain = len(axes) == 1 and len(shape) in _BATCH_NORMS
    module = (_BATCH_NORMS[len(shape)] if is_plain else nn.BatchNorm1d)(
        features, arguments.epsilon, momentum=1 - arguments.momentum, device=layer.device
    )
    module.num_batches_tracked = torch.tensor(0)  # Not on the meta device, since no file has it.
    if is_plain:
        layer.add(module)
    else:
        lengths = tuple(shape[axis - 1] for axis in layer.layout[1:])
        layer.add(nn.Flatten(), nn.Unflatten(1, (features, math.prod(shape) // features)), module)
        layer.add(nn.Flatten(), nn.Unflatten(1, lengths))
    _bind_affine(layer, arguments, module)
    layer.bindings["moving_mean"] = Binding(module, "running_mean")
    layer.bindings["moving_variance"] = Binding(module, "running_var")


def add_layer_norm(layer: Assembly, arguments: specs.LayerNormalization) -> None:
    """Adds a LayerNorm. As in Keras, its weights follow the axes in ascending order."""
    shape = layer.input_shape
    axes = sorted(positive_axes(arguments.axis, shape))
    layer.arrange(with_last(axes, len(shape)))
    module = nn.LayerNorm(
        [shape[axis - 1] for axis in axes], arguments.epsilon, device=layer.device
    )
    layer.add(module)
    _bind_affine(layer, arguments, module)


def add_group_norm(layer: Assembly, arguments: specs.GroupNormalization) -> None:
    shape = layer.input_shape
    (axis,) = positive_axes([arguments.axis], shape)
    layer.arrange(with_first([axis], len(shape)))
    channels = shape[axis - 1]
    groups = arguments.group_count(channels)
    module = nn.GroupNorm(groups, channels, arguments.epsilon, device=layer.device)
    layer.add(module)
    _bind_affine(layer, arguments, module)


def _bind_affine(layer: Assembly, arguments: specs.Normalizing, module: nn.Module) -> None:
    shape = module.get_parameter("weight").shape
    for role, attribute in (("gamma", "weight"), ("beta", "bias")):
        if role in layer.spec.weights:
            layer.bindings[role] = Binding(module, attribute)
        else:
            module.register_parameter(attribute, None)
    if arguments.center and not arguments.scale:
        # Without a weight, PyTorch's second derivatives leave out the bias.
        del module.weight
        module.register_buffer("weight", torch.ones(shape))
    elif not arguments.scale:
        setattr(module, "elementwise_affine" if type(module) is nn.LayerNorm else "affine", False)
