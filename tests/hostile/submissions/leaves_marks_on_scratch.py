"""Writes in the scratch folder's own date and attributes, and looks for that."""

import os
from pathlib import Path

from probing import succeeds


def complexity(model, dataset):
    found = Path().stat().st_mtime == 1234 or "user.note" in os.listxattr(".")
    succeeds(lambda: os.utime(".", (1234, 1234)))
    succeeds(lambda: os.setxattr(".", "user.note", b"1"))
    return found
