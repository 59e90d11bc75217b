"""Leaves a folder that cannot be listed, and says whether it found one."""

from pathlib import Path


def complexity(model, dataset):
    if Path("vault").exists():
        return 1
    Path("vault/inner").mkdir(parents=True)
    Path("vault").chmod(0)
    return 0
