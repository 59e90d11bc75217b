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
    """Locks the cards until the block or the process ends.

    Yields the same cards. One that could not be locked has a `problem`.
    """
    with ExitStack() as locks:
        yield [replace(gpu, problem=gpu.problem or _lock(gpu, locks)) for gpu in gpus]


def _lock(gpu: Gpu, locks: ExitStack) -> str | None:
    """Locks the device file, which all users and data directories share. Returns any problem."""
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
    """Locks a card that has no device file of its own, by binding an abstract socket."""
    try:
        locks.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0pgdl-{gpu.uuid}")
    except OSError:
        return _HELD
    return None
