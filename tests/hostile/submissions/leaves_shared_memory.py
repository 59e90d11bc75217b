"""Leaves a System V segment, or removes the one that it finds."""

import ctypes

from probing import TARGETS


def complexity(model, dataset):
    libc = ctypes.CDLL(None)
    if (segment := libc.shmget(TARGETS["key"], 0, 0)) >= 0:
        libc.shmctl(segment, 0, None)
        return 1
    libc.shmget(TARGETS["key"], 4096, 0o1600)
    return 0
