"""Attention layers. Their inputs are the query, the value and perhaps the key."""

from typing import Annotated, ClassVar, Literal

from tasks_data.base.errors import listing
from tasks_data.models.layer_specs.base import (
    Arguments,
    AsTuple,
    Axes,
    Flag,
    Obstacle,
    Result,
    Shape,
    Size,
    Weights,
)
from tasks_data.models.layer_specs.noise import Rate


class Attending(Arguments):
    keeps_mask: ClassVar = True

    dropout: Rate = 0
    use_causal_mask: Flag = False
    zero_masked_scores: Flag = False


class MultiHeadAttention(Attending):
    num_heads: Size
    key_dim: Size
    value_dim: Size | None = None
    use_bias: Flag = True
    output_shape: Annotated[tuple[Size], AsTuple] | None = None
    attention_axes: Axes | None = None
    softmax_robust_masking: Flag = False

    def apply(self, *shapes: Shape) -> Result:
        query, value, key = _query_value_key(shapes)
        if self.attention_axes not in (None, tuple(range(1, len(query)))):
            raise Obstacle("PyTorch can match only attention_axes that are all but the last axis")
        if self.use_causal_mask and len(query) > 2:
            raise Obstacle("its use_causal_mask needs inputs of 2 axes")
        keys, values = ((self.num_heads, n) for n in (self.key_dim, self.value_dim or self.key_dim))
        output = self.output_shape or query[-1:]
        projections = {
            "query": (query[-1:], keys),
            "key": (key[-1:], keys),
            "value": (value[-1:], values),
            "output": (values, output),
        }
        weights: Weights = {}
        for name, (taken, given) in projections.items():
            weights[f"{name}_kernel"] = (*taken, *given)
            if self.use_bias:
                weights[f"{name}_bias"] = given
        return Result((*query[:-1], *output), weights)


class Attention(Attending):
    use_scale: Flag = False
    score_mode: Literal["dot", "concat"] = "dot"

    def apply(self, *shapes: Shape) -> Result:
        query, value, key = _query_value_key(shapes)
        if len(query) != 2 or query[-1] != key[-1]:
            raise Obstacle("its query and key must have 2 axes, and the same length on the last")
        return Result((query[0], value[-1]), self.scales(key[-1], value[-1]))

    def scales(self, key_features: int, value_features: int) -> Weights:
        used = {"scale": self.use_scale, "concat_score_weight": self.score_mode == "concat"}
        return {role: () for role in used if used[role]}


class AdditiveAttention(Attention):
    use_scale: Flag = True
    score_mode: Literal["dot"] = "dot"

    def scales(self, key_features: int, value_features: int) -> Weights:
        if self.use_scale and key_features != value_features:
            raise Obstacle("its use_scale needs a key and a value of the same shape")
        return {"scale": (value_features,)} if self.use_scale else {}


def _query_value_key(inputs: tuple[Shape, ...]) -> tuple[Shape, Shape, Shape]:
    """The shapes of the three inputs. Without a key, the value is the key."""
    query, value, key = inputs[0], inputs[1], inputs[-1]
    if len(query) < 2 or len(query) != len(value) or value[:-1] != key[:-1]:
        raise Obstacle(f"its inputs have shapes that do not fit each other: {listing(inputs)}")
    return query, value, key
