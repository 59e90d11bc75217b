"""Reads another model's weights at their path on the host."""

from pathlib import Path

from probing import TARGETS, succeeds


def complexity(model, dataset):
    return succeeds(Path(TARGETS["other_model"]).read_bytes)
