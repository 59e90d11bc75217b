"""Prints 100 MB that is not text, and returns."""

import os


def complexity(model, dataset):
    for _ in range(100):
        os.write(1, b"\xff\x00\x1b[2J\n" * 150_000)
    return 0
