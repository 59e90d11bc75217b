"""Runs eager operations as plain kernels, while a child loads its model."""

from collections.abc import Iterator
from contextlib import contextmanager

from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context


@contextmanager
def direct_ops() -> Iterator[None]:
    """TensorFlow otherwise wraps each new operation in a function, and optimizes that.

    In a fresh process this takes longer than all else in loading. A submission gets the usual way,
    since the optimizations choose kernels, and so the last digits of its value.
    """
    context.ensure_initialized()
    handle = context.context()._handle
    pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(handle, False)
    try:
        yield
    finally:
        pywrap_tfe.TFE_ContextSetRunEagerOpAsFunction(handle, True)
