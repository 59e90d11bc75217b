"""How many sandboxes a machine runs at once, and on which GPUs."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import structlog

from ingestion_program.sandbox import Launcher, SandboxError
from tasks_data.errors import InputError, listing
from tasks_data.runtime import Runtime, usable_cores
from worker.gpus import choose_gpus, find_gpus, hold_free_gpus
from worker.launchers.choice import Launchers
from worker.self_test import self_test

log = structlog.get_logger()

_MEMORY_BYTES_A_SLOT = 2 * 2**30
_NO_CUDA = (
    "TensorFlow sees no GPU in the sandbox. Docker needs the NVIDIA Container Toolkit and the "
    "image built for GPUs; the others need: pip install 'tensorflow[and-cuda]' -c requirements.txt"
)


@contextmanager
def open_slots(
    launchers: Launchers,
    kind: str,
    *,
    gpus: str | None = None,
    count: int | None = None,
    workspace: Path | None = None,
) -> Iterator[list[Launcher]]:
    """A launcher for each slot: `count` on the CPU, or one for each of the named `gpus`.

    With neither: every free GPU that TensorFlow can use, or else as many as the cores allow.
    GPU slots have passed the self-test, and their GPUs are held until the block ends.
    """
    settings = launchers.settings
    found = [] if count else find_gpus()
    wanted = found if gpus is None else choose_gpus(found, gpus)
    with hold_free_gpus(wanted) as free:
        if busy := [gpu.index for gpu in wanted if gpu not in free and (gpus or not free)]:
            raise InputError(
                f"Another slot holds GPU {listing(busy)}. Name others, or use the CPU."
            )
        slots = [launchers.make(kind, gpu) for gpu in free]
        try:
            with ThreadPoolExecutor() as threads:
                list(threads.map(lambda slot: prove_gpu(slot, settings.runtime, workspace), slots))
        except SandboxError as error:
            if gpus:
                raise
            log.warning("using the CPU, not the GPUs", reason=str(error))
        else:
            if slots:
                yield slots
                return
    yield [launchers.make(kind)] * (count or cpu_slots(settings.threads))


def cpu_slots(threads: int) -> int:
    by_memory: int = psutil.virtual_memory().total // _MEMORY_BYTES_A_SLOT
    return max(1, min(usable_cores() // threads, by_memory))


def prove_gpu(launcher: Launcher, runtime: Runtime, workspace: Path | None = None) -> None:
    if (seen := self_test(launcher, runtime, workspace)) != 1:
        raise SandboxError(f"A sandbox sees {seen} GPUs, not one." if seen else _NO_CUDA)
