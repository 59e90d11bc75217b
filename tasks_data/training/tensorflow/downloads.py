"""Public data sets, as Keras downloads them. Importing this loads TensorFlow."""

import sys
from contextlib import redirect_stdout

import tf_keras as keras

from tasks_data.base.errors import as_input_error
from tasks_data.training.sources import Source


def download(name: str) -> Source:
    summary = f"Give a local copy as data.path, since Keras could not load {name}"
    with as_input_error(summary), redirect_stdout(sys.stderr):
        return Source.from_parts(*getattr(keras.datasets, name).load_data())
