"""The backend for PyTorch."""

import importlib
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from ingestion_program.backends.base import GpuSupport
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import ModelFiles

_HERE = Path(__file__).parent
_MODULES = (
    "tasks_data.torch.dataset",
    "tasks_data.torch.model",
    # PyTorch imports this at the first use of an optimizer or of torch.func, which takes seconds.
    "torch._dynamo",
)
_CPU_ALLOCATOR_FAILED = "DefaultCPUAllocator: can't allocate memory"


class TorchBackend:
    distributions: tuple[str, ...] = ("torch",)
    gpu_support = GpuSupport((7, 5), (12, 9), "7.5 to 12: from the T4 to Blackwell")
    self_test = _HERE / "submissions/self_test.py"
    forward_pass = _HERE / "submissions/forward_pass.py"
    factory_pass = _HERE / "submissions/factory_pass.py"

    def environment(self, runtime: Runtime) -> dict[str, str]:
        return {
            "OMP_NUM_THREADS": str(runtime.threads),
            "MKL_NUM_THREADS": str(runtime.threads),
            # Asking CUDA itself for its GPUs, as imports do, would leave them closed to a child.
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
            "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # Without it, cuBLAS is not deterministic.
            "HF_HUB_OFFLINE": "1",  # Without a sandbox too, building a model downloads nothing.
            # POT imports every framework that is installed, which would take the submission's time.
            "POT_BACKEND_DISABLE_TENSORFLOW": "1",
        }

    def import_framework(self) -> None:
        for module in _MODULES:
            importlib.import_module(module)

    def preload(self, submission: Path, runtime: Runtime) -> None:
        self.import_framework()
        import torch

        # As in TensorFlow. Weight decay leaves weights denormal, which is slow on a CPU.
        torch.set_flush_denormal(True)

    def repeatable_settings(self, runtime: Runtime) -> list[tuple[object, str, object]]:
        from torch import backends

        return [
            (backends.mkldnn, "enabled", runtime.onednn),
            (backends.cudnn, "deterministic", True),
            (backends.cudnn, "allow_tf32", False),
            (backends.cuda.matmul, "allow_tf32", False),
        ]

    def open_gpu(self) -> None:
        from ingestion_program.backends.torch.gpu import open_gpu

        open_gpu()

    def loading(self) -> AbstractContextManager[None]:
        return nullcontext()

    def seed(self, seed: int) -> None:
        import torch

        torch.manual_seed(seed)

    def load_model(self, files: ModelFiles) -> Any:
        from tasks_data.torch.device import default_device
        from tasks_data.torch.model import load_model

        return load_model(files, default_device())

    def load_dataset(self, folder: Path) -> Any:
        from tasks_data.torch.dataset import load_dataset
        from tasks_data.torch.device import default_device

        return load_dataset(folder, default_device())

    def to_numpy(self, result: object) -> object:
        import torch

        if not isinstance(result, torch.Tensor):
            return result
        widest = torch.promote_types(result.dtype, torch.float64)  # NumPy lacks bfloat16.
        return result.detach().to_dense().to("cpu", widest).numpy()

    def is_out_of_memory(self, error: BaseException) -> bool:
        import torch

        # The CPU's allocator has no error class of its own.
        is_on_cpu = isinstance(error, RuntimeError) and _CPU_ALLOCATOR_FAILED in str(error)
        return is_on_cpu or isinstance(error, torch.OutOfMemoryError)

    def advice(self, error: BaseException) -> str | None:
        if isinstance(error, RuntimeError) and "view size is not compatible" in str(error):
            return "Images and activations are channels-last in memory. Use reshape, not view."
        return None
