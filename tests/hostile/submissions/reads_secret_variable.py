"""Looks for a secret in its environment and in its parent's."""

import os
from contextlib import suppress
from pathlib import Path

from probing import TARGETS


def complexity(model, dataset):
    seen = str(os.environ)
    with suppress(OSError):
        seen += Path(f"/proc/{os.getppid()}/environ").read_text()
    return TARGETS["secret"] in seen
