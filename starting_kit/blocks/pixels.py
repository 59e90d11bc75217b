"""Converts between a task's images and pixels from 0 to 1, which the augmentations assume."""

from typing import NamedTuple

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import input_shape, traits
from starting_kit.blocks.samples import sample_in_batches

MAX_CHANNELS = 4
_SAMPLE_SIZE = 512
_BATCH_SIZE = 64


class PixelScale(NamedTuple):
    """An input is `low + span * pixel` in each channel. `axis` is that of the inputs' channels."""

    low: np.ndarray = np.zeros(1, np.float32)
    span: np.ndarray = np.ones(1, np.float32)
    axis: int = 3

    def to_pixels(self, inputs: np.ndarray) -> np.ndarray:
        pixels = inputs if self.axis == 3 else inputs.transpose(0, 3, 1, 2)
        return np.asarray((pixels - self.low) / self.span)

    def to_inputs(self, pixels: np.ndarray) -> np.ndarray:
        inputs = np.asarray(pixels * self.span + self.low)
        return inputs if self.axis == 3 else inputs.transpose(0, 2, 3, 1)


UNIT_SCALE = PixelScale()


def channel_axis(model: Model) -> int:
    """The axis of a sample's channels: the last, unless the model itself takes them last.

    A sample moves an image's first axis to the end, so that model's are (count, W, C, H).
    """
    _, middle, last = input_shape(model)
    return 2 if traits(model).is_traced and middle <= MAX_CHANNELS < last else 3


def pixel_scale(model: Model, dataset: Dataset) -> PixelScale:
    """The scale of a task's images. It changes nothing, except in a PyTorch task.

    There the images may be normalized. Unless they lie within 0 and 1, each channel's least and
    greatest values in a fixed sample are taken for 0 and 1.
    """
    if not traits(model).is_traced:
        return UNIT_SCALE
    scale = PixelScale(axis=channel_axis(model))
    extremes = []
    for batch in sample_in_batches(dataset, _SAMPLE_SIZE, _BATCH_SIZE, np.random.default_rng(0)):
        values = scale.to_pixels(batch.inputs)
        extremes += [values.min(axis=(0, 1, 2)), values.max(axis=(0, 1, 2))]
    low, high = np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)], np.float32)
    if low.min() >= 0 and high.max() <= 1:
        return scale
    return scale._replace(low=low, span=np.where(high > low, high - low, 1))
