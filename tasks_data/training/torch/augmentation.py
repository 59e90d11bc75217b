"""Random flips and shifts of a batch of images, which are (count, channels, height, width)."""

import torch
from torch import Tensor
from torch.nn import functional


def augment(images: Tensor, augmentation: str) -> Tensor:
    """Flips and shifts each image independently, by up to an eighth of a side."""
    if "flip" in augmentation:
        is_flipped = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
        images = torch.where(is_flipped, images.flip(3), images)
    return _shift(images) if "crop" in augmentation else images


def _shift(images: Tensor) -> Tensor:
    count, _, height, width = images.shape
    top, left = max(1, height // 8), max(1, width // 8)
    padded = functional.pad(images, (left, left, top, top))
    windows = padded.unfold(2, height, 1).unfold(3, width, 1)
    rows, columns = (torch.randint(2 * m + 1, (count,), device=images.device) for m in (top, left))
    return windows[torch.arange(count, device=images.device), :, rows, columns]
