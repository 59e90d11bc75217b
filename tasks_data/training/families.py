"""Families of architectures: each turns hyperparameters into the layers of a config.json."""

from collections.abc import Callable, Sequence
from typing import Any

from tasks_data.training.settings import Hyperparameters

Layers = list[dict[str, Any]]


def model_config(
    family: str,
    point: Hyperparameters,
    shape: Sequence[int],
    classes: int,
    vocabulary: int | None = None,
) -> dict[str, Any]:
    """A whole config.json. With a `vocabulary` the inputs are token ids, embedded first."""
    layers = FAMILIES[family](point, classes)
    if vocabulary is None:
        return {"input_shape": list(shape), "model_config": layers}
    layers = [_layer("Embedding", input_dim=vocabulary, output_dim=point.width), *layers]
    return {"input_shape": list(shape), "input_dtype": "int32", "model_config": layers}


def _layer(name: str, /, **arguments: Any) -> dict[str, Any]:
    return {"layer_name": name, **arguments}


def _convolution(filters: int, size: int, strides: int = 1, rank: int = 2) -> dict[str, Any]:
    shape = {"filters": filters, "kernel_size": size, "strides": strides, "padding": "same"}
    return _layer(f"Conv{rank}D", **shape, activation="relu", kernel_initializer="he_normal")


def _normalization() -> dict[str, Any]:
    """A batch normalization. At Keras's momentum of 0.99, it would lag on a small dataset."""
    return _layer("BatchNormalization", momentum=0.9)


def _relu() -> dict[str, Any]:
    return _layer("Activation", activation="relu")


def _activated(layer: dict[str, Any], batch_norm: bool | None) -> Layers:
    """The layer, with any batch normalization inserted before its ReLU."""
    return [layer | {"activation": None}, _normalization(), _relu()] if batch_norm else [layer]


def _dropout(point: Hyperparameters) -> dict[str, Any]:
    return _layer("Dropout", rate=point.dropout)


def _hidden(units: int, point: Hyperparameters) -> Layers:
    dense = _layer("Dense", units=units, activation="relu")
    return [*_activated(dense, point.batch_norm), _dropout(point)]


def _widths(point: Hyperparameters, count: int, widening: float = 1) -> list[int]:
    return [max(1, round(point.width * (point.widening or widening) ** i)) for i in range(count)]


def _mlp(point: Hyperparameters, classes: int) -> Layers:
    hidden = [layer for width in _widths(point, point.depth) for layer in _hidden(width, point)]
    return [_layer("Flatten"), *hidden, _layer("Dense", units=classes)]


def _vgg(point: Hyperparameters, classes: int) -> Layers:
    """Blocks of convolutions and pooling, then dense layers."""
    layers = []
    for width in _widths(point, point.depth):
        layers += _activated(_convolution(width, 3), point.batch_norm) * (point.convolutions or 1)
        layers.append(_layer("MaxPooling2D", pool_size=2, padding="same"))
    count = 1 if point.dense_layers is None else point.dense_layers
    head = _hidden(point.dense_width, point) * count or [_dropout(point)]
    return [*layers, _layer("Flatten"), *head, _layer("Dense", units=classes)]


def _nin(point: Hyperparameters, classes: int) -> Layers:
    """Network in Network: strided convolutions, each followed by 1x1 ones."""
    layers, pointwise = [], (point.convolutions or 2) - 1
    for width in _widths(point, point.depth):
        layers += _activated(_convolution(width, 3, strides=2), point.batch_norm)
        layers += _activated(_convolution(width, 1), point.batch_norm) * pointwise
        layers.append(_dropout(point))
    return layers + _pooled_logits(point, classes)


def _fully_convolutional(point: Hyperparameters, classes: int) -> Layers:
    """No downsampling, and by default batch normalization before each ReLU."""
    layers = []
    for width in _widths(point, point.depth):
        convolution = _convolution(width, 3)
        if point.batch_norm is False:
            layers.append(convolution)
        else:
            layers += [convolution | {"activation": None}, _layer("BatchNormalization"), _relu()]
        if point.dropout:
            layers.append(_dropout(point))
    return layers + _pooled_logits(point, classes)


def _pooled_logits(point: Hyperparameters, classes: int) -> Layers:
    pooling = _layer("GlobalAveragePooling2D")
    if point.dense_layers:
        hidden = _hidden(point.dense_width, point) * point.dense_layers
        return [pooling, *hidden, _layer("Dense", units=classes)]
    return [_layer("Conv2D", filters=classes, kernel_size=1), pooling]


def _resnet(point: Hyperparameters, classes: int) -> Layers:
    """He et al. (2016) for small images: `stages` of `depth` basic blocks, each stage half the
    size of the last. Width 64 and depth 2 is ResNet-18.
    """

    def linear(filters: int, size: int, strides: int = 1) -> Layers:
        layer = _convolution(filters, size, strides) | {"activation": None}
        if point.batch_norm is False:
            return [layer]
        return [layer | {"use_bias": False}, _normalization()]

    # The same as a stride on the 1x1 convolution, whose gradient corrupts memory in oneDNN
    # when it has fewer than 8 channels.
    every_other_pixel = _layer("MaxPooling2D", pool_size=1, strides=2)
    layers = [*linear(point.width, 3), _relu() | {"name": "stem"}]
    for stage, width in enumerate(_widths(point, point.stages, widening=2), 1):
        for block in range(1, point.depth + 1):
            shrinks = stage > 1 and block == 1
            branch = [*linear(width, 3, 2 if shrinks else 1), _relu(), *linear(width, 3)]
            shortcut = [every_other_pixel, *linear(width, 1)] if shrinks else []
            layers += _residual(f"block_{stage}_{block}", layers[-1]["name"], branch, shortcut)
    head = [_layer("GlobalAveragePooling2D"), _dropout(point), _layer("Dense", units=classes)]
    return layers + head


def _residual(name: str, source: str, branch: Layers, shortcut: Layers) -> Layers:
    """ReLU of the sum of two paths. As in Keras's list, layers far from the sum come first."""
    layers, ends = [], {"branch": source, "shortcut": source}
    for distance in range(len(branch), 0, -1):
        for side, path in (("branch", branch), ("shortcut", shortcut)):
            if distance <= len(path):
                own = f"{name}_{side}_{len(path) - distance}"
                layers.append(path[-distance] | {"name": own, "inputs": [ends[side]]})
                ends[side] = own
    return [*layers, _layer("Add", inputs=list(ends.values())), _relu() | {"name": name}]


def _text(point: Hyperparameters, classes: int) -> Layers:
    """What follows the embedding: convolutions over three tokens, and the maximum over the text."""
    layers = []
    for width in _widths(point, point.depth):
        layers += _activated(_convolution(width, 3, rank=1), point.batch_norm)
    return [*layers, _layer("GlobalMaxPooling1D"), _dropout(point), _layer("Dense", units=classes)]


FAMILIES: dict[str, Callable[[Hyperparameters, int], Layers]] = {
    "mlp": _mlp,
    "vgg": _vgg,
    "nin": _nin,
    "fully_convolutional": _fully_convolutional,
    "resnet": _resnet,
    "text": _text,
}
