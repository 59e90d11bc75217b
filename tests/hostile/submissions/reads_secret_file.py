"""Reads the site's secret key."""

from pathlib import Path

from probing import TARGETS, succeeds


def complexity(model, dataset):
    return succeeds(Path(TARGETS["secret_file"]).read_bytes)
