"""The layer blocks for Keras, where a place in a model is a symbolic tensor."""

import math

import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.adapter import Traits
from starting_kit.blocks.tensorflow.weights import kernels


def traits(model: keras.Model) -> Traits:
    return Traits.of_keras_layers([type(layer).__name__ for layer in model.layers])


def model_input(model: keras.Model) -> tf.Tensor:
    return model.input


def model_output(model: keras.Model) -> tf.Tensor:
    return model.output


def takes_tokens(model: keras.Model) -> bool:
    return bool(model.input.dtype.is_integer)


def layers(model: keras.Model) -> list[keras.layers.Layer]:
    return [layer for layer in model.layers if not isinstance(layer, keras.layers.InputLayer)]


def is_embedding(model: keras.Model, layer: int) -> bool:
    return isinstance(layers(model)[layer], keras.layers.Embedding)


def has_kernel(model: keras.Model, layer: int) -> bool:
    return bool(kernels(layers(model)[layer]))


def layer_inputs(model: keras.Model) -> list[tf.Tensor]:
    return list(tf.nest.flatten([_inputs(layer) for layer in layers(model)]))


def layer_output(model: keras.Model, layer: int) -> tf.Tensor:
    return layers(model)[layer].output


def probe(model: keras.Model, places: tf.Tensor | list[tf.Tensor]) -> keras.Model:
    return keras.Model(model.input, places)


def copy_from(model: keras.Model, place: tf.Tensor) -> keras.Model:
    tail = keras.Model(place, model.output)
    # The tail's own layers would still give the whole model's tensors as their `input`.
    copy = keras.models.clone_model(tail)
    copy.set_weights(tail.get_weights())
    return copy


def activation_count(model: keras.Model) -> int:
    return sum(math.prod(layer.output.shape[1:]) for layer in model.layers)


def _inputs(layer: keras.layers.Layer) -> object:
    """The `input` of multi-head attention is only its first argument, the queries."""
    is_attention = isinstance(layer, keras.layers.MultiHeadAttention)
    return layer.inbound_nodes[0].keras_inputs if is_attention else layer.input
