"""The backend for TensorFlow."""

import importlib
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ingestion_program.backends.base import GpuSupport
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import ModelFiles
from tasks_data.tensorflow.cuda import load_cuda_libraries

_HERE = Path(__file__).parent
_MODULES = (
    "ingestion_program.backends.tensorflow.direct_ops",
    "tasks_data.tensorflow.dataset",
    "tasks_data.tensorflow.model",
    "tf_keras.src.engine.base_layer_v1",
)


class TensorFlowBackend:
    distributions: tuple[str, ...] = ("tensorflow", "tf-keras")
    # cuDNN has no code for older ones. For newer ones the driver would compile TensorFlow's kernels
    # for every model, as its cache is in the scratch folder.
    gpu_support = GpuSupport(
        (7, 5), (9, 9), "7.5 to 9.0: from the T4 to the H200, but not Blackwell"
    )
    self_test = _HERE / "submissions/self_test.py"
    forward_pass = _HERE / "submissions/forward_pass.py"

    def environment(self, runtime: Runtime) -> dict[str, str]:
        return runtime.environment() | {
            # Unlike enable_op_determinism(), this lets an op with no deterministic kernel run.
            "TF_CUDNN_DETERMINISTIC": "1",
            # It would time cuDNN's algorithms anew for each model, and not always choose the same.
            "TF_CUDNN_USE_AUTOTUNE": "0",
            # POT imports every framework that is installed, which would take the submission's time.
            "POT_BACKEND_DISABLE_PYTORCH": "1",
        }

    def import_framework(self) -> None:
        load_cuda_libraries()
        for module in _MODULES:
            importlib.import_module(module)

    def preload(self, submission: Path, runtime: Runtime) -> None:
        self.import_framework()
        import tensorflow as tf

        from ingestion_program.backends.tensorflow import names_of_2020, warm_up

        tf.config.experimental.enable_tensor_float_32_execution(False)
        names_of_2020.restore(submission)
        sys.path.insert(0, str(_HERE / "importable"))
        warm_up.warm_up()

    def repeatable_settings(self, runtime: Runtime) -> list[tuple[object, str, object]]:
        from ingestion_program.backends.tensorflow import sequential_data

        return sequential_data.replacements()

    def open_gpu(self) -> None:
        from ingestion_program.backends.tensorflow.gpu import open_gpu

        open_gpu()

    def loading(self) -> AbstractContextManager[None]:
        from ingestion_program.backends.tensorflow.direct_ops import direct_ops

        return direct_ops()

    def seed(self, seed: int) -> None:
        import tensorflow as tf
        import tf_keras as keras

        keras.utils.set_random_seed(seed)
        # The state that `from_seed` would compute, with ten operations.
        tf.random.set_global_generator(tf.random.Generator.from_state([seed, 0, 0], "philox"))

    def load_model(self, files: ModelFiles) -> Any:
        from tasks_data.tensorflow.model import load_model

        return load_model(files, are_files_fixed=True)

    def load_dataset(self, folder: Path) -> Any:
        from tasks_data.tensorflow.dataset import load_dataset

        return load_dataset(folder)

    def to_numpy(self, result: object) -> object:
        import numpy as np
        import tensorflow as tf

        return np.asarray(result) if isinstance(result, tf.Tensor | tf.Variable) else result

    def is_out_of_memory(self, error: BaseException) -> bool:
        import tensorflow as tf

        return isinstance(error, tf.errors.ResourceExhaustedError)

    def advice(self, error: BaseException) -> str | None:
        if isinstance(error, AttributeError) and error.name in ("batches", "parameters", "eval"):
            return 'It was given a Keras model. For PyTorch, add the line FRAMEWORK = "torch".'
        return None
