"""Follows the mask of an Embedding with `mask_zero`, or of a Masking layer."""

from collections.abc import Sequence
from typing import NamedTuple

from tasks_data.models.layer_specs.activations import Activation, Softmax
from tasks_data.models.layer_specs.attention import Attending
from tasks_data.models.layer_specs.base import Arguments, Obstacle, Shape
from tasks_data.models.layer_specs.core import Embedding, Masking
from tasks_data.models.layer_specs.merging import Concatenate
from tasks_data.models.layer_specs.normalization import GroupNormalization
from tasks_data.models.layer_specs.pooling import GlobalAveragePooling
from tasks_data.models.layer_specs.recurrent import Bidirectional, Recurrent


class MaskSource(NamedTuple):
    """A tensor that masks each step at which it has nothing but `padding`."""

    position: int
    padding: float
    has_features: bool
    """False for token ids, of which a step is one value."""


class Mask(NamedTuple):
    """A step is kept if none of the `sources` masks it. `shape` is that of the steps."""

    sources: frozenset[MaskSource]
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
        return Mask(frozenset([MaskSource(sources[0], 0, False)]), shapes[0])
    if isinstance(arguments, Masking):
        return Mask(frozenset([MaskSource(sources[0], arguments.mask_value, True)]), shapes[0][:-1])
    if isinstance(arguments, Attending):
        return masks[0]
    if isinstance(arguments, Recurrent | Bidirectional):
        return masks[0] if arguments.return_sequences else None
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


def used_masks(
    arguments: Arguments, shapes: Sequence[Shape], masks: Sequence[Mask | None]
) -> tuple[tuple[int, MaskSource], ...]:
    """The masks that decide the layer's result, each as an input's index and one of its sources."""
    used: list[tuple[int, MaskSource]] = []
    for index, (shape, mask) in enumerate(zip(shapes, masks, strict=True)):
        if mask is not None and (steps := _masked_steps(arguments, shape)) is not None:
            if len(steps) != 1 or steps != mask.shape:
                raise Obstacle("PyTorch cannot match its use of the mask from mask_zero or Masking")
            used += [(index, source) for source in sorted(mask.sources)]
    return tuple(used)


def _masked_steps(arguments: Arguments, shape: Shape) -> Shape | None:
    """The shape of the mask that the layer can take: () if none, and None if it ignores a mask."""
    if isinstance(arguments, GlobalAveragePooling) and arguments.rank == 1:
        return arguments.split(shape)[0]
    if isinstance(arguments, Attending | Recurrent | Bidirectional):
        return shape[:-1]
    inner = arguments.activation if isinstance(arguments, Activation) else arguments
    return () if isinstance(inner, Softmax | GroupNormalization) else None
