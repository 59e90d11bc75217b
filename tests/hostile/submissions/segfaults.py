"""Reads the address 0."""

import ctypes


def complexity(model, dataset):
    return ctypes.string_at(0)
