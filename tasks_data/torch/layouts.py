"""How a PyTorch tensor's dimensions relate to the axes of the same tensor in Keras."""

from collections.abc import Sequence

from torch import Tensor

Layout = tuple[int, ...]
"""For each dimension, the Keras axis that it holds: the tensor is `in_keras.permute(layout)`.

The batch is axis 0. An image that PyTorch holds channels-first has the layout (0, 3, 1, 2).
"""


def keras_layout(rank: int) -> Layout:
    """The layout of a tensor in Keras, for examples of `rank` axes."""
    return tuple(range(rank + 1))


def with_first(axes: Sequence[int], rank: int) -> Layout:
    """The layout in which these axes come right after the batch."""
    return (0, *axes, *(axis for axis in range(1, rank + 1) if axis not in axes))


def with_last(axes: Sequence[int], rank: int) -> Layout:
    """The layout in which these axes come last."""
    return (*(axis for axis in range(rank + 1) if axis not in axes), *axes)


def input_layout(rank: int) -> Layout:
    """The layout of a model's input: channels-first for images and volumes, or else Keras's."""
    return with_first([rank], rank) if rank in (3, 4) else keras_layout(rank)


def inverse(order: Sequence[int]) -> Layout:
    """The permutation that undoes `order`."""
    return tuple(order.index(axis) for axis in range(len(order)))


def to_keras(batch: Tensor, layout: Layout) -> Tensor:
    """A view of the batch as Keras lays it out."""
    return batch.permute(inverse(layout))


def from_keras(batch: Tensor, layout: Layout) -> Tensor:
    return batch.permute(layout)
