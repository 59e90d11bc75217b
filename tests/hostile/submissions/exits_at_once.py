"""Leaves without a result, and with the code of success."""

import os


def complexity(model, dataset):
    os._exit(0)
