"""A place in a traced model, and how its tensor becomes an array with a row for each example."""

from enum import Enum, auto
from typing import Any, NamedTuple

import torch
from torch import Tensor

from starting_kit.blocks.torch.traced.hooks import Site


class Rows(Enum):
    """What a tensor has a vector for. Over `NODES` and `TOKENS`, a place is their mean."""

    EXAMPLES = auto()
    NODES = auto()
    TOKENS = auto()
    """The steps of a text whose padding the model masks."""


class Place(NamedTuple):
    """A model's input, for which `site` is None, its output, or a layer's input or output."""

    order: int
    site: Site | None
    full_shape: tuple[int, ...]
    """That of one example or one node, with channels last."""
    rows: Rows = Rows.EXAMPLES
    batch_axis: int = 0
    channels_first: bool = False

    @property
    def shape(self) -> tuple[int | None, ...]:
        return None, *self.full_shape[self.rows is Rows.TOKENS :]

    def arranged(self, tensor: Tensor) -> Tensor:
        """A view with the batch first and channels last."""
        tensor = tensor.movedim(self.batch_axis, 0)
        return tensor.movedim(1, -1) if self.channels_first else tensor

    def as_in_model(self, tensor: Tensor) -> Tensor:
        """The inverse of `arranged`, contiguous."""
        tensor = tensor.movedim(-1, 1) if self.channels_first else tensor
        return tensor.movedim(0, self.batch_axis).contiguous()

    def summed(self, tensor: Tensor, batch: Any, padding_id: int | None) -> Tensor:
        """The arranged tensor, summed over each graph's nodes or each text's tokens.

        Of a gradient, that is the gradient by a shift that moves them all, and so their mean.
        """
        tensor = self.arranged(tensor)
        if self.rows is Rows.NODES:
            zeros = tensor.new_zeros(batch.num_graphs, *tensor.shape[1:])
            return zeros.index_add(0, batch.batch, tensor)
        if self.rows is Rows.TOKENS:
            return torch.where((batch != padding_id)[..., None], tensor, 0).sum(1)
        return tensor

    def averaged(self, tensor: Tensor, batch: Any, padding_id: int | None) -> Tensor:
        """As `summed`, but the mean. It is a copy, which later layers cannot change in place."""
        total = self.summed(tensor, batch, padding_id)
        if self.rows is Rows.EXAMPLES:
            return total.clone(memory_format=torch.contiguous_format)
        counts = batch.ptr.diff() if self.rows is Rows.NODES else (batch != padding_id).sum(1)
        return total / counts.clamp(min=1).reshape(-1, *[1] * (total.ndim - 1))
