"""Writes an .npy file some rows at a time, without knowing how many there will be."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np


@contextmanager
def row_writer(path: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that appends rows, all of one shape and type. Call it at least once."""
    header: dict[str, Any] = {}

    def append(rows: np.ndarray) -> None:
        if not header:
            header.update(descr=rows.dtype.str, fortran_order=False, shape=(0, *rows.shape[1:]))
            np.lib.format.write_array_header_1_0(file, header)
        file.write(rows.tobytes())
        header["shape"] = (header["shape"][0] + len(rows), *rows.shape[1:])

    with path.open("wb") as file:
        yield append
        # NumPy pads the header so that the first dimension can be rewritten in place.
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
