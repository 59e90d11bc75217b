"""Perturbations of a batch of images, shaped (count, height, width, channels).

An amount is one number, or one for each image. Nothing is clipped.
"""

import numpy as np
import tensorflow as tf
import tf_keras as keras

Amount = float | np.ndarray


def require_images(model: keras.Model, measure: str) -> None:
    shape = tuple(model.input.shape[1:])
    if len(shape) != 3 or min(shape[:2]) < 2:
        found = "are token ids" if model.input.dtype.is_integer else f"have the shape {shape}"
        raise ValueError(
            f"{measure} needs images of the shape (height, width, channels), "
            f"and this task's inputs {found}."
        )


def flip(images: np.ndarray, where: bool | np.ndarray = True) -> np.ndarray:
    """Left to right."""
    return np.where(_each(where), images[:, :, ::-1], images)


def brighten(images: np.ndarray, shift: Amount) -> np.ndarray:
    return images + _each(shift)


def scale_contrast(images: np.ndarray, factor: Amount) -> np.ndarray:
    means = images.mean(axis=(1, 2), keepdims=True)
    return means + _each(factor) * (images - means)


def recolour(images: np.ndarray, *, saturation: Amount = 1.0, hue: Amount = 0.0) -> np.ndarray:
    """Scales the saturation and turns the hue. Grey images and a fourth channel have neither."""
    if images.shape[-1] < 3:
        return images
    h, s, v = np.split(tf.image.rgb_to_hsv(images[..., :3]).numpy(), 3, axis=-1)
    hsv = np.concatenate([(h + _each(hue)) % 1, (s * _each(saturation)).clip(0, 1), v], axis=-1)
    return np.concatenate([tf.image.hsv_to_rgb(hsv), images[..., 3:]], axis=-1)


def zoom(images: np.ndarray, fraction: Amount) -> np.ndarray:
    """This central fraction of each side, resized to the whole."""
    border = np.broadcast_to((1 - fraction) / 2, len(images))
    boxes = np.stack([border, border, 1 - border, 1 - border], axis=1)
    zoomed = tf.image.crop_and_resize(images, boxes, np.arange(len(images)), images.shape[1:3])
    return np.asarray(zoomed)


def sobel(images: np.ndarray) -> np.ndarray:
    """The horizontal Sobel gradient, with the borders mirrored."""
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="reflect")
    across = padded[:, :, 2:] - padded[:, :, :-2]
    return across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]


def erase(images: np.ndarray, min_area: float, rng: np.random.Generator) -> np.ndarray:
    """Zeroes one random rectangle in each image.

    A side is at least that of a square with the share `min_area` of the image, and never whole.
    """
    count, height, width, _ = images.shape
    shortest = round(np.sqrt(min_area * height * width))

    def span(side: int) -> np.ndarray:
        length = rng.integers(min(shortest, side - 1), side, (count, 1))
        offset = np.arange(side) - rng.integers(side - length + 1)
        return (offset >= 0) & (offset < length)

    return np.where(span(height)[:, :, None, None] & span(width)[:, None, :, None], 0, images)


def _each(amount: Amount) -> np.ndarray:
    return np.asarray(amount, np.float32).reshape(-1, 1, 1, 1)
