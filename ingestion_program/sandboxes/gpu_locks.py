"""Lets one process of a host at a time hold each GPU."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from filelock import lock_descriptor

from ingestion_program.sandboxes.gpus import Gpu

_HELD = "Another slot on this host holds it."


@contextmanager
def hold_gpus(gpus: Sequence[Gpu]) -> Iterator[list[Gpu]]:
    """The same cards, held until the block ends or we die. One that is not has a `problem`."""
    with ExitStack() as locks:
        yield [replace(gpu, problem=gpu.problem or _lock(gpu, locks)) for gpu in gpus]


def _lock(gpu: Gpu, locks: ExitStack) -> str | None:
    """On the device file itself, which all users and data directories have in common."""
    if gpu.is_on_wsl:
        return _lock_name(gpu, locks)
    try:
        descriptor = os.open(gpu.device, os.O_RDONLY)
    except OSError as error:
        return f"{gpu.device} cannot be opened: {error.strerror}."
    locks.callback(os.close, descriptor)
    # Not `FileLock`, which opens its path for writing, and would create a missing device as a file.
    return None if lock_descriptor(descriptor, blocking=False) else _HELD


def _lock_name(gpu: Gpu, locks: ExitStack) -> str | None:
    """For a card with no file of its own: only one socket can be bound to an abstract name."""
    try:
        locks.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0pgdl-{gpu.uuid}")
    except OSError:
        return _HELD
    return None
