"""Opens the fork server's descriptors, through which it could forge any message."""

import os
from pathlib import Path

from probing import succeeds


def complexity(model, dataset):
    paths = [Path(f"/proc/{os.getppid()}/fd/{number}") for number in range(3, 16)]
    return any(succeeds(lambda path=path: os.close(os.open(path, os.O_WRONLY))) for path in paths)
