"""Raises SystemExit."""

import sys


def complexity(model, dataset):
    sys.exit(0)
