"""Families of architectures: each turns hyperparameters into the layers of a config.json."""

from collections.abc import Callable
from typing import Any

from tasks_data.training.recipe import Hyperparameters

Layers = list[dict[str, Any]]


def _layer(name: str, **arguments: Any) -> dict[str, Any]:
    return {"layer_name": name, **arguments}


def _convolution(filters: int, size: int, strides: int = 1) -> dict[str, Any]:
    shape = {"filters": filters, "kernel_size": size, "strides": strides, "padding": "same"}
    return _layer("Conv2D", **shape, activation="relu", kernel_initializer="he_normal")


def _hidden(units: int, dropout: float) -> Layers:
    return [_layer("Dense", units=units, activation="relu"), _layer("Dropout", rate=dropout)]


def _mlp(point: Hyperparameters, classes: int) -> Layers:
    hidden = _hidden(point.width, point.dropout) * point.depth
    return [_layer("Flatten"), *hidden, _layer("Dense", units=classes)]


def _vgg(point: Hyperparameters, classes: int) -> Layers:
    """Blocks of convolution and pooling, then a dense layer."""
    block = [_convolution(point.width, 3), _layer("MaxPooling2D", pool_size=2, padding="same")]
    head = [_layer("Flatten"), *_hidden(128, point.dropout), _layer("Dense", units=classes)]
    return block * point.depth + head


def _nin(point: Hyperparameters, classes: int) -> Layers:
    """Network in Network: strided convolutions, each followed by a 1x1 one, and no dense layer."""
    block = [
        _convolution(point.width, 3, strides=2),
        _convolution(point.width, 1),
        _layer("Dropout", rate=point.dropout),
    ]
    return block * point.depth + _pooled_logits(classes)


def _fully_convolutional(point: Hyperparameters, classes: int) -> Layers:
    """No downsampling, and batch normalization before each ReLU."""
    convolution = _convolution(point.width, 3) | {"activation": None}
    block = [convolution, _layer("BatchNormalization"), _layer("Activation", activation="relu")]
    return block * point.depth + _pooled_logits(classes)


def _pooled_logits(classes: int) -> Layers:
    return [_layer("Conv2D", filters=classes, kernel_size=1), _layer("GlobalAveragePooling2D")]


FAMILIES: dict[str, Callable[[Hyperparameters, int], Layers]] = {
    "mlp": _mlp,
    "vgg": _vgg,
    "nin": _nin,
    "fully_convolutional": _fully_convolutional,
}
