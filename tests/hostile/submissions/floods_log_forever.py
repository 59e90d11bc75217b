"""Prints without end."""

import os


def complexity(model, dataset):
    while True:
        os.write(2, b"x" * 65536)
