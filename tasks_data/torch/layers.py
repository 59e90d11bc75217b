"""Turns one Keras layer into one PyTorch module."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from tasks_data.models.layer_specs import (
    activations,
    attention,
    core,
    merging,
    noise,
    normalization,
    operators,
    recurrent,
    reshaping,
)
from tasks_data.models.layer_specs.base import Spatial, positive_axes
from tasks_data.models.layer_specs.specs import LayerSpec
from tasks_data.torch import modules
from tasks_data.torch import operators as operator_modules
from tasks_data.torch.activations import PReLU, activation_modules
from tasks_data.torch.assembly import Assembly, Binding
from tasks_data.torch.attention import Attention, MultiHeadAttention
from tasks_data.torch.layouts import Layout, keras_layout, with_last
from tasks_data.torch.masks import Masking, StepMask
from tasks_data.torch.normalization import add_batch_norm, add_group_norm, add_layer_norm
from tasks_data.torch.recurrent import Bidirectional, recurrent_module
from tasks_data.torch.spatial import add_spatial

_IN_KERAS_LAYOUT = (
    *(attention.Attending, recurrent.Recurrent, recurrent.Bidirectional, core.Masking),
    *(operators.Operator, operators.Reduce, operators.Slice, normalization.Normalization),
)


class BuiltLayer(NamedTuple):
    """A layer's module, the layout of its output, and where each Keras weight is kept in it."""

    module: nn.Module
    layout: Layout
    bindings: dict[str, Binding]


def build_layer(
    spec: LayerSpec, layouts: Sequence[Layout], is_last: bool, device: str
) -> BuiltLayer:
    """Builds a layer. The last one's output has Keras's layout.

    `layouts` are those of its inputs, and then of its masks' sources.
    """
    layouts, mask_layouts = layouts[: len(spec.sources)], layouts[len(spec.sources) :]
    masks = [StepMask(s, layout) for (_, s), layout in zip(spec.masks, mask_layouts, strict=True)]
    if isinstance(spec.arguments, _IN_KERAS_LAYOUT):
        return _build_in_keras_layout(spec, layouts, masks, device)
    layer = Assembly(spec, max(layouts, key=len), device)
    before = [_aligned(spec, layout, layer.layout) for layout in layouts]
    _add_modules(layer)
    if is_last:
        layer.arrange_as_keras()
    if masks:
        module = _with_mask(layer, masks)
    else:
        module = _with_inputs(before, layer.modules) if len(layouts) > 1 else layer.module()
    return BuiltLayer(module, layer.layout, layer.bindings)


def _build_in_keras_layout(
    spec: LayerSpec, layouts: Sequence[Layout], masks: Sequence[nn.Module], device: str
) -> BuiltLayer:
    """Builds a layer that is one module, which takes and gives tensors as Keras lays them out."""
    inputs = [Assembly(spec, layout, device) for layout in layouts]
    for each in inputs:
        if spec.takes_integers and spec.arguments.integers == "converted":
            each.add(modules.Cast(torch.float32))
        each.arrange_as_keras()
    layer = inputs[0]
    main = _module_in_keras_layout(layer)
    if len(inputs) > 1 or masks:
        module = _with_inputs([*(each.module() for each in inputs), *masks], [main])
    else:
        layer.add(main)
        module = layer.module()
    return BuiltLayer(module, keras_layout(len(spec.output_shape)), layer.bindings)


def _module_in_keras_layout(layer: Assembly) -> nn.Module:
    match arguments := layer.spec.arguments:
        case attention.MultiHeadAttention():
            return MultiHeadAttention(layer, arguments)
        case attention.Attention():
            return Attention(layer, arguments)
        case recurrent.Recurrent():
            return recurrent_module(layer, arguments)
        case recurrent.Bidirectional():
            return Bidirectional(layer, arguments)
        case core.Masking():
            return Masking(arguments.mask_value)
        case normalization.Normalization():
            return operator_modules.Normalization(arguments, layer.input_shape)
        case operators.Operator():
            return operator_modules.Operator(arguments)
        case operators.Reduce():
            return operator_modules.Reduce(arguments)
        case operators.Slice():
            return operator_modules.Slice(arguments)
    raise TypeError(f"{arguments.kind} has no PyTorch form.")


def _add_modules(layer: Assembly) -> None:
    arguments, shape = layer.spec.arguments, layer.spec.output_shape
    converts = arguments.integers == "converted" and not isinstance(arguments, core.Embedding)
    if layer.spec.takes_integers and converts:
        layer.add(modules.Cast(torch.float32))
    match arguments:
        case Spatial():
            add_spatial(layer, arguments)
        case merging.Merge():
            layer.add(_merge(layer))
        case core.Dense():
            _add_dense(layer, arguments)
        case core.Embedding():
            _add_embedding(layer, arguments)
        case core.Rescaling():
            _add_rescaling(layer, arguments)
        case normalization.BatchNormalization():
            add_batch_norm(layer, arguments)
        case normalization.LayerNormalization():
            add_layer_norm(layer, arguments)
        case normalization.GroupNormalization():
            add_group_norm(layer, arguments)
        case reshaping.Flatten() | reshaping.Reshape() | reshaping.Permute():
            _add_reshaping(layer)
        case (
            activations.ReLU() | activations.LeakyReLU() | activations.ELU() | activations.Softmax()
        ):
            layer.add(*activation_modules(arguments, shape, layer.layout))
        case activations.PReLU():
            _add_prelu(layer)
        case noise.Dropout():
            _add_dropout(layer, arguments)
        case noise.AlphaDropout():
            layer.add(nn.AlphaDropout(arguments.rate))
        case noise.GaussianDropout():
            layer.add(modules.GaussianDropout(arguments.rate))
        case noise.GaussianNoise():
            layer.add(modules.GaussianNoise(arguments.stddev))
        case activations.Activation() | core.ActivityRegularization():
            pass
        case _:
            raise TypeError(f"{arguments.kind} has no PyTorch form.")
    if isinstance(arguments, activations.Activated):
        layer.add(*activation_modules(arguments.activation, shape, layer.layout))


def _add_dense(layer: Assembly, arguments: core.Dense) -> None:
    layer.arrange_as_keras()
    features = layer.input_shape[-1]
    module = nn.Linear(features, arguments.units, arguments.use_bias, device=layer.device)
    layer.add(module)
    layer.bindings["kernel"] = Binding(module, "weight", (1, 0))
    layer.bindings["bias"] = Binding(module, "bias")


def _add_embedding(layer: Assembly, arguments: core.Embedding) -> None:
    layer.arrange_as_keras()
    if not layer.spec.takes_integers:
        layer.add(modules.Cast(torch.int64))
    # Drawing normal values on the meta device would import PyTorch's compiler, which takes seconds.
    table = torch.empty(arguments.input_dim, arguments.output_dim, device=layer.device)
    module = nn.Embedding.from_pretrained(table, freeze=False)
    if not table.is_meta:
        module.reset_parameters()
    layer.add(module)
    layer.layout = keras_layout(len(layer.spec.output_shape))
    layer.bindings["embeddings"] = Binding(module, "weight")


def _add_rescaling(layer: Assembly, arguments: core.Rescaling) -> None:
    if max(len(arguments.scale), len(arguments.offset)) > 1:
        layer.arrange_as_keras()
    layer.add(modules.Rescaling(arguments.scale, arguments.offset))


def _add_reshaping(layer: Assembly) -> None:
    arguments, shape, rank = layer.spec.arguments, layer.spec.output_shape, len(layer.input_shape)
    if isinstance(arguments, reshaping.Permute):
        layer.arrange((0, *arguments.dims))
    else:
        if isinstance(arguments, reshaping.Flatten) and arguments.data_format == "channels_first":
            layer.arrange(with_last([1], rank))
        else:
            layer.arrange_as_keras()
        layer.add(nn.Flatten())
        if len(shape) > 1:
            layer.add(nn.Unflatten(1, shape))
    layer.layout = keras_layout(len(shape))


def _add_prelu(layer: Assembly) -> None:
    order = tuple(axis - 1 for axis in layer.layout[1:])
    module = PReLU(tuple(layer.spec.weights["alpha"][axis] for axis in order), layer.device)
    layer.add(module)
    layer.bindings["alpha"] = Binding(module, "weight", order)


def _add_dropout(layer: Assembly, arguments: noise.Dropout) -> None:
    if shared := arguments.shared_axes(layer.input_shape):
        layer.add(modules.SharedDropout(arguments.rate, [axis in shared for axis in layer.layout]))
    else:
        layer.add(nn.Dropout(arguments.rate))


def _merge(layer: Assembly) -> nn.Module:
    arguments = layer.spec.arguments
    if isinstance(arguments, merging.Concatenate):
        (axis,) = positive_axes([arguments.axis], layer.input_shape)
        return modules.Concatenate(layer.layout.index(axis))
    return modules.ELEMENTWISE[arguments.kind]()


def _aligned(spec: LayerSpec, given: Layout, wanted: Layout) -> nn.Module:
    """A module that brings one input of a merge into the `wanted` layout.

    As in Keras, the axes that it lacks are inserted right after the batch.
    """
    step = Assembly(spec, given, "cpu")
    if lacking := len(wanted) - len(given):
        step.add(nn.Unflatten(1, (*(1,) * lacking, -1)))
        step.layout = (*range(lacking + 1), *(axis + lacking for axis in given[1:]))
    step.arrange(wanted)
    return step.module()


def _with_inputs(before: Sequence[nn.Module], rest: Sequence[nn.Module]) -> nn.Module:
    merge, *after = rest
    if not after and all(isinstance(module, nn.Identity) for module in before):
        return merge
    return modules.MultiInput(before, merge, nn.Sequential(*after))


def _with_mask(layer: Assembly, masks: Sequence[nn.Module]) -> nn.Module:
    at = [type(module) for module in layer.modules].index(modules.MaskedAvgPool1d)
    return _with_inputs([nn.Sequential(*layer.modules[:at]), *masks], layer.modules[at:])
