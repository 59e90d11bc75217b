"""Marks a library's module, and says whether it found the mark."""

import os


def complexity(model, dataset):
    found = hasattr(os, "note")
    os.note = True
    return found
