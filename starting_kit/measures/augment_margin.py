"""The margin of augmented images. First place in 2020 (Jiang et al., 2021, eq. 8, 9).

mu = -mean over x of (f_y(x) - f_j(x)) / |grad_a (f_y(x) - f_j(x))| / sqrt(variance of a)

x is an augmented image of class y, j the best other class, and a the output of `layer`. Each image
draws its own amounts from the ranges given; half are flipped, and half are zoomed.
"""

import numpy as np

from starting_kit.blocks import images
from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.layers import layer_output
from starting_kit.blocks.margins import normalized_margin
from starting_kit.blocks.pixels import pixel_scale
from starting_kit.blocks.samples import Examples, sample

Range = tuple[float, float]


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    layer: int | None = None,
    samples: int = 500,
    trim: float = 0.05,
    hue: Range = (-0.05, 0.05),
    saturation: Range = (0.6, 1.2),
    brightness: Range = (-0.05, 0.05),
    contrast: Range = (0.7, 1.0),
    zoom: Range = (0.85, 0.99),
    seed: int = 0,
) -> float:
    images.require_images(model, "augment_margin")
    rng = np.random.default_rng(seed)
    features, scale = layer_output(model, layer), pixel_scale(model, dataset)
    inputs, labels = sample(dataset, samples, rng)
    x, n = scale.to_pixels(inputs), len(inputs)
    x = images.flip(x, where=rng.random(n) < 0.5)
    x = images.recolour(x, hue=rng.uniform(*hue, n), saturation=rng.uniform(*saturation, n))
    x = images.brighten(x, rng.uniform(*brightness, n))
    x = images.scale_contrast(x, rng.uniform(*contrast, n))
    x = images.zoom(x, np.where(rng.random(n) < 0.5, rng.uniform(*zoom, n), 1))
    return -normalized_margin(model, Examples(scale.to_inputs(x), labels), features, trim)
