"""Places in a model, found through its graph, so that skip connections make no difference."""

import tensorflow as tf
import tf_keras as keras

from starting_kit.blocks.weights import kernels


def class_count(model: keras.Model) -> int:
    return int(model.output.shape[-1])


def layers(model: keras.Model) -> list[keras.layers.Layer]:
    """The layers that compute something. A measure's `layer` argument is an index into these."""
    return [layer for layer in model.layers if not isinstance(layer, keras.layers.InputLayer)]


def layer_inputs(model: keras.Model) -> list[tf.Tensor]:
    """Each layer's input, in order; a layer that merges branches has several."""
    return list(tf.nest.flatten([layer.input for layer in layers(model)]))


def layer_output(model: keras.Model, layer: int | None = None) -> tf.Tensor:
    """By default, that of the first convolution or dense layer."""
    if layer is not None:
        return layers(model)[layer].output
    for candidate in layers(model):
        if kernels(candidate):
            return candidate.output
    raise ValueError("The model has no convolution and no dense layer.")


def probe(model: keras.Model, tensors: tf.Tensor | list[tf.Tensor]) -> keras.Model:
    """A model that shares the weights, gives these tensors, and computes nothing beyond them."""
    return keras.Model(model.input, tensors)


def past_layer(
    model: keras.Model, dataset: tf.data.Dataset, layer: int
) -> tuple[keras.Model, tf.data.Dataset]:
    """A copy of the model from this layer's output on, and the dataset as seen there."""
    cut = layer_output(model, layer)
    try:
        head, tail = probe(model, cut), keras.Model(cut, model.output)
    except ValueError as error:
        raise ValueError(
            f"The model cannot be cut after layer {layer}, because a connection skips it."
        ) from error
    # The tail's own layers would still give the whole model's tensors as their `input`.
    copy = keras.models.clone_model(tail)
    copy.set_weights(tail.get_weights())
    return copy, dataset.map(lambda inputs, label: (head(inputs[None])[0], label))


def past_embedding(
    model: keras.Model, dataset: tf.data.Dataset
) -> tuple[keras.Model, tf.data.Dataset]:
    """Token ids can be neither mixed nor moved, but their vectors can. Other models pass as is."""
    if isinstance(layers(model)[0], keras.layers.Embedding):
        return past_layer(model, dataset, 0)
    return model, dataset
