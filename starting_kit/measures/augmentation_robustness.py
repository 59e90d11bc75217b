"""Second place in 2020, by team Always Generalize (Jiang et al., 2021, algorithm 1).

mu = sum over images x and augmentations t of
     |p(y | x) - p(y | t(x))|   if the class y that is predicted for x is also predicted for t(x),
     lambda_t                   otherwise.

An augmentation whose penalty lambda_t is 0 is skipped.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starting_kit.blocks import images
from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.adversarial import virtual_adversarial
from starting_kit.blocks.passes import batch_size, forward, softmax
from starting_kit.blocks.pixels import UNIT_SCALE, PixelScale, pixel_scale
from starting_kit.blocks.samples import sample_in_batches


class Penalties(NamedTuple):
    flip: float = 0
    saturation: float = 0
    crop: float = 0
    sobel: float = 0
    brightness: float = 0
    flip_and_saturation: float = 0
    cutout: float = 0
    adversarial: float = 0


# The team's three submissions (table 7).
FIRST = Penalties(6, 1, 3, 2, 1, 12, 0, 3)
SECOND = Penalties(6, 1, 2, 3, 1, 9, 0, 0)
THIRD = Penalties(6, 1, 2, 3, 1, 12, 2, 0)


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    penalties: Penalties = THIRD,
    samples: int = 12_800,
    seed: int = 0,
) -> float:
    images.require_images(model, "augmentation_robustness")
    rng = np.random.default_rng(seed)
    scale = pixel_scale(model, dataset)
    augment = augmentations(model, rng, scale)
    total = 0.0
    for x, _ in sample_in_batches(dataset, samples, batch_size(model), rng):
        p, pixels = _probabilities(model, x), scale.to_pixels(x)
        for name, penalty in penalties._asdict().items():
            if penalty:
                q = _probabilities(model, scale.to_inputs(augment[name](pixels)))
                agrees = p.argmax(axis=1) == q.argmax(axis=1)
                total += np.where(agrees, abs(p.max(axis=1) - q.max(axis=1)), penalty).sum()
    return float(total)


def augmentations(
    model: Model, rng: np.random.Generator, scale: PixelScale = UNIT_SCALE
) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    def saturate(x: np.ndarray) -> np.ndarray:
        return images.recolour(x, saturation=rng.uniform(0.6, 1.6, len(x)))

    def adversarial(x: np.ndarray) -> np.ndarray:
        radius = 0.03 * float(scale.span.mean()) * x[0].size ** 0.5  # An RMS of 0.03 a pixel.
        return scale.to_pixels(virtual_adversarial(model, scale.to_inputs(x), radius, rng))

    return {
        "flip": images.flip,
        "saturation": saturate,
        "crop": lambda x: images.zoom(x, 0.9),
        "sobel": lambda x: images.sobel(x) / 4 + 0.5,
        "brightness": lambda x: images.brighten(x, 0.5),
        "flip_and_saturation": lambda x: saturate(images.flip(x)),
        "cutout": lambda x: images.erase(x, 0.006, rng),
        "adversarial": adversarial,
    }


def _probabilities(model: Model, x: np.ndarray) -> np.ndarray:
    return softmax(forward(model, x)).astype(float)
