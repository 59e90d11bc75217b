"""Each framework with its real CUDA libraries, up to CUDA's runtime, which takes no stand-in."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from docker.types import Mount

from ingestion_program.contract.libraries import LIBRARIES
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import SANDBOX_KINDS
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.docker.launcher import DockerLauncher
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.self_test import write_test_files
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import pgdl
from tests.support.driver import driver
from tests.support.environments import cuda_12_folder, python_without, require_torch
from tests.support.sandboxes import launcher_for

__all__ = ["driver"]

pytestmark = [pytest.mark.slow, pytest.mark.long]

# The server imports each of these for it.
ENTRY = "".join(f"import {library.module}\n" for library in LIBRARIES if library.preloaded).encode()
ENTRY += b"def complexity(model, dataset):\n    return 1\n"
IMAGE_PACKAGES = "/opt/venv/lib/python3.11/site-packages"


@dataclass(frozen=True)
class WithoutToolkit(DockerLauncher):
    """Mounts the driver as NVIDIA's Container Toolkit would, and the CUDA of an image for GPUs."""

    def options(self, launch_request, source=None):
        options, driver = super().options(launch_request, source), str(self.gpu.driver_folder)
        mounts = {driver: driver}
        if self.framework is Framework.TENSORFLOW:
            mounts[f"{IMAGE_PACKAGES}/nvidia"] = str(cuda_12_folder())
        options["mounts"] += [Mount(*paths, "bind", read_only=True) for paths in mounts.items()]
        options["environment"]["LD_LIBRARY_PATH"] = driver
        return options | {"device_requests": []}


@pytest.fixture(scope="module")
def cuda_12_python():
    with python_without(Framework.TORCH, cuda_12_folder()) as python:
        yield python


@pytest.fixture
def run(driver, tmp_path, monkeypatch):
    """On the second of two cards. Returns the outcome."""
    driver.add_card()
    gpu = driver.add_card(model=200)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver.folder))

    def run(kind, framework, python=Path(sys.executable)):
        usable = launcher_for(kind, framework)
        if kind == "docker":
            launcher = WithoutToolkit(usable.image, usable.owner, gpu, framework=framework)
        elif kind == "bubblewrap":
            launcher = BubblewrapLauncher(gpu, framework=framework, python=python)
        else:
            launcher = PlainLauncher(gpu, framework, python)
        model, entry = write_test_files(tmp_path), SubmissionFiles({"complexity.py": ENTRY})
        with Supervisor(launcher, entry, tmp_path, Limits(), Runtime()) as supervisor:
            outcome = supervisor.run(model)
        # It has not run on the CPU instead, and the entry's clock has not started.
        assert (outcome.verdict, outcome.seconds) == (Verdict.PLATFORM_FAULT, 0), outcome
        return outcome

    return run


@pytest.mark.parametrize("kind", SANDBOX_KINDS)
def test_tensorflow_registers_its_card_in_a_child(run, kind, cuda_12_python):
    outcome = run(kind, Framework.TENSORFLOW, cuda_12_python)
    assert "TensorFlow found Card 200, and cannot use it" in outcome.error, outcome


@pytest.mark.parametrize("kind", SANDBOX_KINDS)
def test_pytorch_leaves_the_driver_unused_until_the_fork(run, kind):
    assert "PyTorch cannot start CUDA" in run(kind, Framework.TORCH).error


def test_pytorch_leaves_the_driver_unused_even_if_nvml_hides_a_card(run, driver):
    """As in a sandbox on a host of several. PyTorch then counts the GPUs with CUDA instead."""
    driver.change(0, is_lost=True)
    assert "PyTorch cannot start CUDA" in run("bubblewrap", Framework.TORCH).error


def test_the_stand_in_notices_when_pytorch_uses_it_before_a_fork(driver):
    require_torch()
    driver.add_card()
    script = """
import os, torch
from tasks_data.runtime.cuda_driver import driver_problem
torch.cuda.is_available()
print(driver_problem()) if os.fork() == 0 else os.wait()
"""
    result = pgdl(program=(sys.executable, "-c", script), LD_LIBRARY_PATH=driver.folder)
    assert "cuInit gave error 3" in result.stdout, result.stderr


def test_all_of_pytorchs_cuda_libraries_load():
    require_torch()
    script = """
import ctypes, pathlib, psutil, torch
torch.backends.cudnn.version()
for library in pathlib.Path(torch.__file__).parent.glob("lib/libtorch_cuda*.so"):
    ctypes.CDLL(library)
print(*{region.path for region in psutil.Process().memory_maps()})
"""
    loaded = pgdl(program=(sys.executable, "-c", script)).stdout
    for name in ("cudart", "cublas", "cublasLt", "cudnn", "cufft", "cusolver", "cusparse"):
        assert f"/lib{name}.so" in loaded


def test_a_library_that_tensorflow_lacks_is_named(run, tmp_path):
    (tmp_path / "no CUDA").mkdir()
    with python_without(Framework.TORCH, tmp_path / "no CUDA") as python:
        error = run("bubblewrap", Framework.TENSORFLOW, python).error
    assert "libcudart.so.12" in error
    assert "pip install -r requirements-cuda.txt" in error


@pytest.mark.parametrize("framework", Framework)
def test_a_drivers_error_is_named_with_the_remedy(run, driver, framework):
    driver.change(1, cuda_error=803)
    assert "cuInit gave error 803. The driver's library and" in run("none", framework).error


def test_training_finds_the_card(driver, cuda_12_python):
    driver.add_card()
    script = "from tasks_data.training.tensorflow.device import has_gpu; print(has_gpu())"
    result = pgdl(program=(cuda_12_python, "-c", script), LD_LIBRARY_PATH=driver.folder)
    assert result.stdout == "True\n", result.stderr
