"""Proves a sandbox by running a tiny submission whose value is known."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ingestion_program.limits import Limits
from ingestion_program.sandbox import Launcher, SandboxError
from ingestion_program.submission import Submission
from ingestion_program.supervisor import Supervisor
from ingestion_program.verdicts import Verdict
from tasks_data.decoded import write_decoded
from tasks_data.layout import ModelFiles
from tasks_data.runtime import Runtime
from tasks_data.weights import write_weights

# A convolution, because on a GPU that needs cuDNN as well as the driver.
_CONFIG = {
    "input_shape": [2, 2, 1],
    "model_config": [{"layer_name": "Conv2D", "filters": 1, "kernel_size": 2, "use_bias": False}],
}
_SOURCE = b"""
import tensorflow as tf

def complexity(model, dataset):
    inputs, _ = next(iter(dataset.batch(3)))
    return tf.reduce_sum(model(inputs)) + 100 * len(tf.config.list_physical_devices("GPU"))
"""
_SUM = 12  # three images of four ones, and a kernel of ones


def self_test(
    launcher: Launcher,
    runtime: Runtime,
    workspace: Path | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> int:
    """Returns how many GPUs TensorFlow sees in the sandbox, or raises with what went wrong."""
    with TemporaryDirectory(prefix="pgdl-", dir=workspace) as name:
        folder = Path(name)
        model = ModelFiles.in_folder(folder)
        model.config.write_text(json.dumps(_CONFIG))
        write_weights(model.weights, [[np.ones((2, 2, 1, 1), np.float32)]])
        write_decoded(folder, np.ones((3, 2, 2, 1)), np.zeros(3))
        submission = Submission({"complexity.py": _SOURCE})
        with Supervisor(launcher, submission, folder, Limits(), runtime, workspace) as supervisor:
            outcome = supervisor.run(model, cancelled=cancelled)
    if outcome.verdict is not Verdict.OK or outcome.value is None or outcome.value % 100 != _SUM:
        found = f"It gave {outcome.value}." if outcome.verdict is Verdict.OK else outcome.error
        kind = launcher.description["sandbox"]
        raise SandboxError(
            f"The sandbox {kind} failed its self-test. {found}\n{outcome.log}".strip()
        )
    return int(outcome.value // 100)
