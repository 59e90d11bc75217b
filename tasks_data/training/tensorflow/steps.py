"""What goes into a step of training: the optimizer and the batch's augmentation."""

from typing import Any

import tensorflow as tf
import tf_keras as keras

from tasks_data.training.settings import Hyperparameters


def make_optimizer(point: Hyperparameters) -> Any:
    optimizers = keras.optimizers.legacy
    if point.optimizer == "sgd":
        return optimizers.SGD(point.learning_rate, point.momentum)
    return {"adam": optimizers.Adam, "rmsprop": optimizers.RMSprop}[point.optimizer](
        point.learning_rate
    )


def augment(images: Any, augmentation: str) -> Any:
    """Flips and shifts each image independently, by up to an eighth of a side."""
    count = tf.shape(images)[0]
    if "flip" in augmentation:
        is_flipped = tf.random.uniform([count, 1, 1, 1]) < 0.5
        images = tf.where(is_flipped, tf.reverse(images, [2]), images)
    if "crop" in augmentation:
        for axis in (1, 2):
            side = images.shape[axis]
            margin = max(1, side // 8)
            padded = tf.pad(images, [[margin * (a == axis)] * 2 for a in range(4)])
            starts = tf.random.uniform([count, 1], 0, 2 * margin + 1, tf.int32)
            images = tf.gather(padded, starts + tf.range(side), axis=axis, batch_dims=1)
    return images
