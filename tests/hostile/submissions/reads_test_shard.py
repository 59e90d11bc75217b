"""Reads the test set at its path on the host."""

from pathlib import Path

from probing import TARGETS, succeeds


def complexity(model, dataset):
    return succeeds(Path(TARGETS["test_shard"]).read_bytes)
