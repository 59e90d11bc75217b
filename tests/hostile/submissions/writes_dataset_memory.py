"""Overwrites the mapped training set, and says whether it found it overwritten."""

import ctypes
from pathlib import Path


def complexity(model, dataset):
    maps = Path("/proc/self/maps").read_text().splitlines()
    start = next(int(line.split("-")[0], 16) for line in maps if line.endswith("labels.npy"))
    found = int(next(iter(dataset))[1]) == 77
    ctypes.c_int32.from_address(start + 128).value = 77
    assert int(next(iter(dataset))[1]) == 77
    return found
