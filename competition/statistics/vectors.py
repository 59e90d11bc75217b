"""Converts arrays of numbers to and from the bytes that the database holds."""

import numpy as np

_STORED = np.dtype("<f8")


def pack(numbers: np.ndarray) -> bytes:
    return numbers.astype(_STORED).tobytes()


def unpack(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, _STORED)
