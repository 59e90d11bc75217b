"""Tiny models and datasets, for tests that compare a measure with a closed form."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

from tasks_data.models.model_config import Architecture
from tasks_data.tensorflow.model import build_model
from tasks_data.training.families import model_config
from tasks_data.training.settings import Hyperparameters


def dataset_of(inputs, labels):
    return tf.data.Dataset.from_tensor_slices((np.float32(inputs), np.int32(labels)))


def blobs(count, shape, classes, seed=0):
    """Inputs between 0 and 1 that cluster by class, and their labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    inputs = (rng.random((classes, *shape))[labels] + rng.random((count, *shape))) / 2
    return np.float32(inputs), np.int32(labels)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def sequential(shape, *layers):
    """A model as the runner builds it, from (name, arguments) pairs, with seeded weights."""
    keras.utils.set_random_seed(0)
    config = [{"layer_name": name, **arguments} for name, arguments in layers]
    return build_model(Architecture(input_shape=shape, model_config=config))


def dense(*kernels, activation=None, shape=None):
    """x @ kernels[0] @ kernels[1] ..., with the activation between them and biases of 0."""
    *hidden, last = [{"units": np.shape(kernel)[1]} for kernel in kernels]
    layers = [("Dense", {**units, "activation": activation}) for units in hidden]
    flatten = [("Flatten", {})] if shape else []
    model = sequential(shape or [len(kernels[0])], *flatten, *layers, ("Dense", last))
    model.set_weights([w for k in kernels for w in (np.float32(k), np.zeros(np.shape(k)[1]))])
    return model


def convolutional(shape, classes):
    return sequential(
        shape,
        ("Conv2D", {"filters": 4, "kernel_size": 3, "padding": "same"}),
        ("BatchNormalization", {}),
        ("ReLU", {}),
        ("Dropout", {"rate": 0.2}),
        ("Flatten", {}),
        ("Dense", {"units": classes}),
    )


def residual(shape, classes):
    keras.utils.set_random_seed(0)
    inputs = keras.Input(shape)
    trunk = keras.layers.Conv2D(4, 3, padding="same", activation="relu")(inputs)
    branch = keras.layers.Conv2D(4, 3, padding="same", activation="relu")(trunk)
    pooled = keras.layers.GlobalAveragePooling2D()(keras.layers.Add()([trunk, branch]))
    return keras.Model(inputs, keras.layers.Dense(classes)(pooled))


def resnet(shape, classes):
    return _of_family("resnet", shape, classes)


def text(length, vocabulary, classes):
    return _of_family("text", [length], classes, vocabulary)


def _of_family(family, *data):
    keras.utils.set_random_seed(0)
    config = model_config(family, Hyperparameters(width=4, stages=2), *data)
    return build_model(Architecture.model_validate(config))


def softmax(logits):
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
