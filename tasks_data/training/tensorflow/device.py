"""The device that a training process uses. Importing this loads TensorFlow."""

import tensorflow as tf

from tasks_data.tensorflow.cuda import load_cuda_libraries, why_no_gpu


def has_gpu() -> bool:
    load_cuda_libraries()
    return bool(tf.config.list_physical_devices("GPU"))


def prepare_device(is_gpu: bool) -> str | None:
    """Makes training repeatable. Returns why the GPU cannot be used, if it cannot."""
    if is_gpu:
        if not has_gpu():
            return why_no_gpu()
        tf.config.experimental.enable_op_determinism()
    return None


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | tf.errors.ResourceExhaustedError)
