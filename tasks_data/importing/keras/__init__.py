"""Reads Keras 2 and Keras 3 models as data, and rebuilds them as a task holds them."""
