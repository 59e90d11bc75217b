"""Starts TensorFlow on a GPU, in a child."""

import tensorflow as tf

from tasks_data.base.errors import InputError
from tasks_data.tensorflow.cuda import why_no_gpu


def open_gpu() -> None:
    """Starts the GPU and computes on it. Raises `InputError` if that fails."""
    found = tf.config.list_physical_devices("GPU")
    if not found:
        raise InputError(f"TensorFlow finds no GPU. {why_no_gpu()}")
    # Once the device has started, a submission's own call passes only if it changes nothing.
    tf.config.experimental.set_memory_growth(found[0], True)
    try:
        with tf.device("GPU:0"):
            start_libraries()
    except tf.errors.OpError as error:
        name = tf.config.experimental.get_device_details(found[0]).get("device_name", "its GPU")
        raise InputError(f"TensorFlow found {name}, and cannot use it. {error.message}") from error


def start_libraries() -> None:
    """Runs a small forward and backward pass, as cuDNN and cuBLAS load at their first use."""
    images, kernel = tf.ones((2, 8, 8, 4)), tf.ones((3, 3, 4, 4))
    with tf.GradientTape() as tape:
        tape.watch([images, kernel])
        pooled = tf.nn.max_pool2d(tf.nn.conv2d(images, kernel, 1, "SAME"), 2, 2, "VALID")
        rows = tf.reshape(pooled, (2, -1))
        products = tf.matmul(rows, rows, transpose_b=True)
    for gradient in tape.gradient(products, [images, kernel]):
        gradient.numpy()
