"""Follows the mask that an Embedding with `mask_zero` puts on the id 0."""

from collections.abc import Sequence
from typing import NamedTuple

from tasks_data.models.layer_specs.activations import Activation, Softmax
from tasks_data.models.layer_specs.base import Arguments, Obstacle, Shape
from tasks_data.models.layer_specs.core import Embedding
from tasks_data.models.layer_specs.merging import Concatenate
from tasks_data.models.layer_specs.normalization import GroupNormalization
from tasks_data.models.layer_specs.pooling import GlobalAveragePooling


class Mask(NamedTuple):
    """An Embedding's mask. A step is kept if no tensor at `sources` has the id 0 there.

    All those tensors have this `shape`.
    """

    sources: frozenset[int]
    shape: Shape


_UNMATCHED = Mask(frozenset(), ())
"""Any other mask. It is an obstacle only if a layer's result depends on it."""


def next_mask(
    arguments: Arguments,
    sources: Sequence[int],
    shapes: Sequence[Shape],
    masks: Sequence[Mask | None],
) -> Mask | None:
    """The mask of a layer's output, from its inputs' positions, shapes and masks."""
    if isinstance(arguments, Embedding) and arguments.mask_zero:
        return Mask(frozenset(sources), shapes[0])
    given = [mask for mask in masks if mask is not None]
    if not given or not arguments.keeps_mask:
        return None
    shape = given[0].shape
    if any(mask.shape != shape for mask in given):
        return _UNMATCHED
    if isinstance(arguments, Concatenate):
        is_last = arguments.axis in (-1, len(shapes[0]))
        if not is_last or shapes[0][:-1] != shape:
            return _UNMATCHED
    return Mask(frozenset().union(*(mask.sources for mask in given)), shape)


def mask_sources(arguments: Arguments, shape: Shape, mask: Mask | None) -> list[int]:
    """The positions of the ids that decide the layer's result, if any do."""
    if mask is None:
        return []
    if isinstance(arguments, GlobalAveragePooling) and arguments.rank == 1:
        if arguments.split(shape)[0] == mask.shape:
            return sorted(mask.sources)
    else:
        inner = arguments.activation if isinstance(arguments, Activation) else arguments
        if not isinstance(inner, Softmax | GroupNormalization):
            return []
    raise Obstacle("PyTorch cannot match its use of the mask from an Embedding's mask_zero")
