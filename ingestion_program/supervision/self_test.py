"""Tests a sandbox and its device, by running a small network whose results are known."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.entry_point import ENTRY_FILE
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Outcome
from ingestion_program.sandboxes.base import Launcher, SandboxError
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.base.temporary import temporary_folder
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.weights import write_weights

# The kernel is smaller than the image, or TensorFlow would use cuBLAS in place of cuDNN.
_CONFIG = {
    "input_shape": [12, 12, 8],
    "model_config": [
        {"layer_name": "Conv2D", "filters": 16, "kernel_size": 3, "padding": "same"},
        {"layer_name": "BatchNormalization"},
        {"layer_name": "Activation", "activation": "tanh"},
        {"layer_name": "MaxPooling2D"},
        {"layer_name": "AveragePooling2D"},
        {"layer_name": "Flatten"},
        {"layer_name": "Dense", "units": 4},
    ],
}
_EXAMPLES = 8
EXPECTED = (9.444059, 0.9533859, 12.16568, 11.98446, 1.464699, 14.55801)
"""The loss, and its gradient's norm by the inputs and by the weights: in inference, in training.

They were computed in float64.
"""
_TOLERANCE = 1e-3
_ENVIRONMENT_LINE = re.compile(r"^Environment: (.*)\n", re.MULTILINE)
_PRINT_ENVIRONMENT = """
from ingestion_program.contract.environment import describe_environment
print("\\nEnvironment:", describe_environment("{framework}").model_dump_json())
"""


def self_test(
    launcher: Launcher,
    runtime: Runtime,
    workspace: Path | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    on_environment: Callable[[Environment], object] | None = None,
) -> dict[str, object]:
    """Runs the test, and raises `SandboxError` with the cause if it fails.

    Returns the settings and versions that would be stored with a result. `on_environment` is told
    what is installed in the sandbox.
    """
    failure = f"The sandbox {launcher.kind} failed its self-test with {launcher.framework.label}."
    source = BACKENDS[launcher.framework].self_test.read_text()
    if on_environment:
        source += _PRINT_ENVIRONMENT.format(framework=launcher.framework)
    try:
        outcome, record = _run(source, launcher, runtime, workspace, cancelled)
    except OSError as error:
        raise SandboxError(f"{failure} {error}") from error
    if outcome.value is None or outcome.value > _TOLERANCE:
        log = _ENVIRONMENT_LINE.sub("", outcome.log).strip()
        raise SandboxError(f"{failure} {outcome.error}\n{log}".strip())
    if on_environment and (line := _ENVIRONMENT_LINE.search(outcome.log)):
        on_environment(Environment.model_validate_json(line[1]))
    return record


def write_test_files(folder: Path) -> ModelFiles:
    """Writes the test's model and its decoded examples."""
    model = ModelFiles.in_folder(folder)
    model.config.write_text(json.dumps(_CONFIG))
    convolution = [_fixed_values(3, 3, 8, 16) / 8, _fixed_values(16) / 8]
    gamma, beta, mean, variance = _fixed_values(4, 16) / 4
    normalization, dense = (
        [1 + gamma, beta, mean, 1 + variance],
        [_fixed_values(144, 4), _fixed_values(4)],
    )
    write_weights(model.weights, [convolution, normalization, dense])
    write_decoded(folder, _fixed_values(_EXAMPLES, 12, 12, 8), np.arange(_EXAMPLES) % 4)
    return model


def _fixed_values(*shape: int) -> np.ndarray:
    """Irregular numbers that, unlike a generator's, are the same in every version of NumPy."""
    return np.sin(np.arange(1, math.prod(shape) + 1) ** 2).astype(np.float32).reshape(shape)


def _run(
    source: str,
    launcher: Launcher,
    runtime: Runtime,
    workspace: Path | None,
    cancelled: Callable[[], bool],
) -> tuple[Outcome, dict[str, object]]:
    submission = SubmissionFiles(
        {ENTRY_FILE: source.encode(), "expected.json": json.dumps(EXPECTED).encode()}
    )
    with temporary_folder(workspace) as folder:
        model = write_test_files(folder)
        limits = Limits(log_bytes=MB)  # For the environment, however much is installed.
        with Supervisor(launcher, submission, folder, limits, runtime, workspace) as supervisor:
            return supervisor.run(model, cancelled=cancelled), supervisor.runtime
