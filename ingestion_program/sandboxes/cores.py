"""Divides this host's cores among slots, so that one submission cannot slow another."""

import os
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")


def split_cores(slots: int, threads: int) -> list[tuple[int, ...]]:
    """An equal, separate set of cores for each slot.

    All sets are empty, which means no pinning, for one slot or with under `threads` cores for each.
    """
    cores = sorted(os.sched_getaffinity(0), key=_topology_key)
    share = len(cores) // slots
    if slots == 1 or share < threads:
        return [()] * slots
    return [tuple(cores[slot * share : (slot + 1) * share]) for slot in range(slots)]


def _topology_key(core: int) -> tuple[list[int], int]:
    """Sorts the threads of one physical core together, as they slow each other."""
    files = (CPUS / f"cpu{core}/topology" / name for name in ("physical_package_id", "core_id"))
    return [int(file.read_text()) for file in files if file.exists()], core
