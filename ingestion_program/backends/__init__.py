"""The backends: the framework-specific part of running a submission, one folder for each."""

from ingestion_program.backends.base import Backend
from ingestion_program.backends.tensorflow.backend import TensorFlowBackend
from ingestion_program.backends.torch.backend import TorchBackend
from tasks_data.runtime.frameworks import Framework

BACKENDS: dict[Framework, Backend] = {
    Framework.TENSORFLOW: TensorFlowBackend(),
    Framework.TORCH: TorchBackend(),
}
