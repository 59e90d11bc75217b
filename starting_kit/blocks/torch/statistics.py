"""Makes a training pass move batch normalization's statistics as it does in Keras."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from starting_kit.blocks.torch.subnetwork import graph_of
from starting_kit.blocks.torch.weights import weights
from tasks_data.models.layer_specs.base import positive_axes
from tasks_data.models.layer_specs.normalization import BatchNormalization


@contextmanager
def moving_as_in_keras(model: nn.Module, batch_size: int) -> Iterator[None]:
    """A context manager for one training pass, which corrects the running variances on exit.

    PyTorch moves a running variance towards the batch's unbiased variance. Keras does so only in
    its fused kernel, and otherwise takes the biased one.
    """
    specs, corrections = graph_of(model).specs, []
    for weight in weights(model):
        spec = specs[weight.stored.layer]
        arguments, shape = spec.arguments, spec.output_shape
        if weight.stored.role != "moving_variance" or not arguments.trainable:
            continue
        if isinstance(arguments, BatchNormalization) and not _is_fused(arguments, shape):
            count = batch_size * math.prod(shape) // weight.tensor.numel()
            corrections.append((weight.tensor, arguments.momentum * weight.tensor, count))
    yield
    for variance, kept, count in corrections:
        variance.data.lerp_(kept, 1 / count)


def _is_fused(arguments: BatchNormalization, shape: tuple[int, ...]) -> bool:
    """Whether Keras uses its fused kernel: by default, for the channels of an image or a volume."""
    axes = list(positive_axes(arguments.axis, shape))
    is_spatial = len(shape) in (3, 4) and axes in ([1], [len(shape)])
    return is_spatial and arguments.fused is not False and not arguments.synchronized
