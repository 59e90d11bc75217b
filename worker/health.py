"""Whether this machine can take work now. Its problems must never end a submission."""

import errno
import math
import shutil
import time
from pathlib import Path

from ingestion_program.contract.limits import MB
from worker.cache.disk import DiskCache

BACK_OFF_SECONDS = 15


class NotEnoughSpace(Exception):
    """A task is too large for this machine's disk."""


def is_out_of_space(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class Health:
    """Watches the free disk space, and pauses the worker after a fault of this machine."""

    def __init__(self, folder: Path, disk: DiskCache, min_free_mb: int) -> None:
        self._folder, self._disk, self._min_free_mb = folder, disk, min_free_mb
        self._back_off = (0.0, "")

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def unhealthy_reason(self) -> str | None:
        """Why the worker should take no work now, or None."""
        until, reason = self._back_off
        return self.disk_problem() or (reason if time.monotonic() < until else None)

    def disk_problem(self) -> str | None:
        if self._missing_bytes() > 0:
            return f"Its disk has less than {self._min_free_mb:,} MB free."
        return None

    def free_space(self, wanted_bytes: int = 0) -> None:
        """Evicts from the cache until `wanted_bytes` are free beyond the minimum, if it can."""
        if (missing := self._missing_bytes() + wanted_bytes) > 0:
            self._disk.trim(self._disk.size_bytes() - missing)

    def require_space(self, wanted_bytes: int) -> None:
        """Frees `wanted_bytes`, or raises. The cache is kept if emptying it would not be enough."""
        if self._missing_bytes() + wanted_bytes <= self._disk.size_bytes():
            self.free_space(wanted_bytes)
        if self._missing_bytes() + wanted_bytes > 0:
            needed_mb = self._min_free_mb + math.ceil(wanted_bytes / MB)
            raise NotEnoughSpace(f"A task's training set needs {needed_mb:,} MB free on its disk.")

    def back_off(self, reason: str) -> None:
        """Takes no work for a while, which leaves it to workers that can do it."""
        self._back_off = (time.monotonic() + BACK_OFF_SECONDS, reason)

    def _missing_bytes(self) -> int:
        return self._min_free_mb * MB - self.free_bytes()
