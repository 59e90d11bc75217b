"""Writes 1 GB to /dev/shm."""

from pathlib import Path


def complexity(model, dataset):
    with Path("/dev/shm/hoard").open("wb") as file:
        for _ in range(1024):
            file.write(b"x" * 2**20)
    return 1
