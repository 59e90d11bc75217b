"""Measures processes' memory, leaving out mapped files such as libraries and the dataset.

That needs Linux's /proc. Elsewhere every resident page counts, in each process that has it.
"""

import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_RSS_FIELDS = (b"RssAnon", b"RssShmem", b"VmSwap", b"VmPTE")
_PSS_FIELDS = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")


def resident_bytes(pid: int) -> int:
    """One process's memory, shared pages included. It is quick, and 0 if the process is gone."""
    if sys.platform == "linux":
        return _read(pid, "status", _RSS_FIELDS)
    import psutil  # A sandbox may lack it, but is always Linux.

    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def total_bytes(pids: Collection[int]) -> int:
    """The memory of several processes. A page that they share, as after a fork, counts once."""
    if sys.platform != "linux":
        return sum(map(resident_bytes, pids))
    return sum(_read(pid, "smaps_rollup", _PSS_FIELDS) or resident_bytes(pid) for pid in pids)


def _read(pid: int, file: str, names: Collection[bytes]) -> int:
    """Sums fields of a file in /proc, from the first thread that has them.

    A thread that has exited, even the main one, shows none.
    """
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                # As bytes, because a process may put a carriage return into its name.
                fields = (
                    line.partition(b":") for line in (thread / file).read_bytes().split(b"\n")
                )
                if kilobytes := sum(int(v.split()[0]) for name, _, v in fields if name in names):
                    return 1024 * kilobytes
    return 0
