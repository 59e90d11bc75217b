"""Keras's attention layers. They use no fused kernel, and so have second derivatives."""

import math

import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs import attention as specs
from tasks_data.torch.assembly import Assembly, Binding
from tasks_data.torch.masks import MaskedModule

_MASKED_SCORE = -1e9
_Masks = list[Tensor | None]


class _Attending(MaskedModule):
    def __init__(self, layer: Assembly, arguments: specs.Attending) -> None:
        super().__init__(layer.spec)
        self.arguments, self.dropout = arguments, nn.Dropout(arguments.dropout)
        self.steps = [math.prod(shape[:-1]) for shape in layer.spec.input_shapes[:2]]

    def _weights(self, scores: Tensor, allowed: list[Tensor], replaces: bool = False) -> Tensor:
        """The softmax of (batch, heads, queries, keys), where each of `allowed` is true."""
        if self.arguments.use_causal_mask:
            allowed = [*allowed, scores.new_ones(self.steps, dtype=torch.bool).tril()]
        if not allowed:
            return self.dropout(scores.softmax(-1))
        mask = allowed[0]
        for other in allowed[1:]:
            mask = mask & other
        if replaces:
            scores = torch.where(mask, scores, _MASKED_SCORE)
        else:
            scores = scores + ~mask * _MASKED_SCORE
        weights = scores.softmax(-1)
        return self.dropout(weights * mask if self.arguments.zero_masked_scores else weights)


class MultiHeadAttention(_Attending):
    """Its four projections are `nn.Linear` modules, with the heads side by side."""

    def __init__(self, layer: Assembly, arguments: specs.MultiHeadAttention) -> None:
        super().__init__(layer, arguments)
        self.heads, self.scale = arguments.num_heads, arguments.key_dim**-0.5
        self.replaces, self.positions = arguments.softmax_robust_masking, layer.input_shape[:-1]
        self.query = _projection(layer, "query", 1)
        self.key = _projection(layer, "key", 1)
        self.value = _projection(layer, "value", 1)
        self.output = _projection(layer, "output", 2)

    def compute(self, inputs: list[Tensor], masks: _Masks) -> Tensor:
        projected = (self.query(inputs[0]), self.value(inputs[1]), self.key(inputs[-1]))
        query, value, key = (
            x.flatten(1, -2).unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in projected
        )
        allowed = [mask[:, None, None, :] for mask in masks[1:] if mask is not None]
        if masks[0] is not None:
            allowed.append(masks[0][:, None, :, None])
        weights = self._weights(query * self.scale @ key.transpose(2, 3), allowed, self.replaces)
        joined = (weights @ value).transpose(1, 2).flatten(2)
        return self.output(joined.unflatten(1, self.positions))


class Attention(_Attending):
    """Attention and AdditiveAttention, which have no projections."""

    concat_score_weight: Tensor

    def __init__(self, layer: Assembly, arguments: specs.Attention) -> None:
        super().__init__(layer, arguments)
        self.is_additive = isinstance(arguments, specs.AdditiveAttention)
        self.score_mode = arguments.score_mode
        self.scale: Tensor | None = None
        for role, shape in layer.spec.weights.items():
            setattr(self, role, nn.Parameter(torch.ones(shape, device=layer.device)))
            layer.bindings[role] = Binding(self, role)

    def compute(self, inputs: list[Tensor], masks: _Masks) -> Tensor:
        allowed = [] if masks[1] is None else [masks[1][:, None, :]]
        result = self._weights(self._scores(inputs[0], inputs[-1]), allowed) @ inputs[1]
        return result if masks[0] is None else result * masks[0][:, :, None]

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        scale = 1 if self.scale is None else self.scale
        if not self.is_additive and self.score_mode == "dot":
            return query @ key.transpose(1, 2) * scale
        sums = query[:, :, None] + key[:, None]
        if self.is_additive:
            return (sums.tanh() * scale).sum(-1)
        return (sums * scale).tanh().sum(-1) * self.concat_score_weight


def _projection(layer: Assembly, name: str, input_axes: int) -> nn.Linear:
    shape = layer.spec.weights[f"{name}_kernel"]
    sizes = math.prod(shape[:input_axes]), math.prod(shape[input_axes:])
    module = nn.Linear(*sizes, f"{name}_bias" in layer.spec.weights, device=layer.device)
    order = (*range(input_axes, 3), *range(input_axes))
    layer.bindings[f"{name}_kernel"] = Binding(module, "weight", order)
    layer.bindings[f"{name}_bias"] = Binding(module, "bias")
    return module
