"""The time, memory and other resources that a submission may use on one model."""

import os
from dataclasses import dataclass

MB = 2**20


@dataclass(frozen=True)
class Limits:
    time_seconds: float = 300
    memory_mb: int = 8192
    scratch_mb: int = 1024
    processes: int = 256  # threads count too
    log_bytes: int = 64 * 1024

    @property
    def processes_on_host(self) -> int:
        """The enforced limit, with room for the threads that XLA starts for each core."""
        return self.processes + 2 * (os.cpu_count() or 1)
