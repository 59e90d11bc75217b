"""The device that a training process uses. Importing this loads PyTorch."""

import os

import torch

from tasks_data.runtime.cuda_driver import driver_problem

_CPU_ALLOCATOR_FAILED = "DefaultCPUAllocator: can't allocate memory"


def prepare_device(is_gpu: bool) -> str | None:
    """Makes training repeatable. Returns why the GPU cannot be used, if it cannot."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # As in TensorFlow. Denormal weights are slow on a CPU.
    if not is_gpu:
        return None
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # Without it, cuBLAS is not deterministic.
    if not torch.cuda.is_available():
        return driver_problem() or "It was built without CUDA, or for a newer driver."
    torch.use_deterministic_algorithms(True)
    return None


def is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator has no error class of its own.
    is_on_cpu = isinstance(error, RuntimeError) and _CPU_ALLOCATOR_FAILED in str(error)
    return is_on_cpu or isinstance(error, MemoryError | torch.OutOfMemoryError)
