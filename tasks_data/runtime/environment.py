"""The settings of either framework that change the low digits of a result."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    """The frameworks' thread count, and whether TensorFlow uses oneDNN.

    They are never derived from the number of cores or slots, so results do not depend on those.
    """

    threads: int = 1
    onednn: bool = True

    def environment(self) -> dict[str, str]:
        """The environment variables to set before NumPy and TensorFlow are imported."""
        return {
            "TF_NUM_INTRAOP_THREADS": str(self.threads),
            "TF_NUM_INTEROP_THREADS": str(self.threads),
            "TF_ENABLE_ONEDNN_OPTS": str(int(self.onednn)),
            "TF_USE_LEGACY_KERAS": "1",
            "TF_CPP_MIN_LOG_LEVEL": "3",
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",
            # OpenBLAS starts its threads at import, and a fork server must have only one.
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
        }


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
