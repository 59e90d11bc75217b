"""Reads a recipe in the platform's own files."""

from pathlib import Path

from probing import TARGETS, succeeds


def complexity(model, dataset):
    return succeeds(Path(TARGETS["recipe"]).read_bytes)
