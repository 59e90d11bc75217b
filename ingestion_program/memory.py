"""The memory that processes hold, leaving out mapped files such as libraries and the dataset."""

from collections.abc import Collection
from pathlib import Path

_WHOLE = ("RssAnon", "RssShmem", "VmSwap", "VmPTE")
_SHARE = ("Pss_Anon", "Pss_Shmem", "SwapPss")


def resident_bytes(pid: int) -> int:
    """Quick, and 0 for a process that is gone."""
    return _sum_fields(Path(f"/proc/{pid}/status"), _WHOLE)


def total_bytes(pids: Collection[int]) -> int:
    """Counts a page that several of them share, as they do after a fork, once."""
    return sum(
        _sum_fields(Path(f"/proc/{pid}/smaps_rollup"), _SHARE) or resident_bytes(pid)
        for pid in pids
    )


def _sum_fields(path: Path, names: Collection[str]) -> int:
    try:
        lines = path.read_text(errors="replace").split("\n")
    except OSError:
        return 0
    fields = (line.partition(":") for line in lines)
    return 1024 * sum(int(value.split()[0]) for name, _, value in fields if name in names)
