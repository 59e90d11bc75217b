"""For `make test-gpu`, which runs these without the other tests' fixtures and their libraries."""

import os
import secrets
import sys
from pathlib import Path

import pytest

from ingestion_program.contract.limits import MB
from ingestion_program.sandboxes.base import ISOLATING, SandboxError
from ingestion_program.sandboxes.gpu_locks import hold_gpus
from ingestion_program.sandboxes.gpus import memory_bytes, wanted_gpus
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.sandboxes.settings import SandboxSettings
from tasks_data.base.errors import InputError

# The settings of sandboxes apply, but those of a real site must not.
_KEPT = {f"PGDL_{name.upper()}" for name in SandboxSettings.model_fields} - {"PGDL_DATA_DIR"}
for name in [name for name in os.environ if name.startswith("PGDL_") and name not in _KEPT]:
    del os.environ[name]

FILTERED_PYTHON = """#!{python}
import ctypes, os, sys
from ingestion_program.inside.confinement import confine_server
ctypes.CDLL(None).prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # PR_SET_NO_NEW_PRIVS
confine_server(is_sandboxed=True, has_gpu=True)
os.execv({target!r}, [{target!r}, *sys.argv[1:]])
"""
LAUNCHERS = Launchers(SandboxSettings.load(), f"test-gpu-{secrets.token_hex(4)}")


def pytest_addoption(parser):
    parser.addoption("--device", default="gpu", help="cpu, to rehearse on a stand-in driver.")


def usable_gpus():
    try:
        found = wanted_gpus(None)
    except InputError as error:
        pytest.exit(str(error), returncode=1)
    if all(gpu.problem for gpu in found):
        causes = "".join(f" {gpu.label}: {gpu.problem}" for gpu in found)
        pytest.exit(f"No GPU is found that can be tested. See: nvidia-smi{causes}", returncode=1)
    return [gpu for gpu in found if not gpu.problem]


def pytest_report_header():
    return [f"{g.label}, compute capability {g.capability}, {g.uuid}" for g in usable_gpus()]


@pytest.fixture(scope="session")
def gpu():
    return usable_gpus()[0]


@pytest.fixture
def is_freed(gpu):
    """Returns a function that says whether the card holds no more than before the test."""
    before, _ = memory_bytes(gpu)
    return lambda: memory_bytes(gpu)[0] < before + 100 * MB


@pytest.fixture
def held_gpu(gpu):
    with hold_gpus([gpu]) as (held,):
        assert held.problem is None
        yield held


@pytest.fixture(params=LAUNCHERS.frameworks("none"))
def framework(request):
    return request.param


@pytest.fixture(params=["none", "filter", "bubblewrap", "docker"])
def launcher(request, framework, held_gpu, tmp_path):
    """`filter` is the system call filter alone. A sandbox that the machine lacks is skipped."""
    if request.param == "filter":
        python, target = tmp_path / "python", str(LAUNCHERS.settings.python_for(framework))
        python.write_text(FILTERED_PYTHON.format(python=sys.executable, target=target))
        python.chmod(0o755)
        launcher = PlainLauncher(held_gpu, framework, python)
        launcher.description["sandbox"] = "filter"
        return launcher
    try:
        LAUNCHERS.make(request.param, framework).require_usable()
    except SandboxError as error:
        pytest.skip(str(error))
    launcher = LAUNCHERS.make(request.param, framework, held_gpu)
    launcher.require_usable()
    return launcher


@pytest.fixture
def cpu_launcher(framework):
    return LAUNCHERS.make("none", framework)


@pytest.fixture
def entry(framework, pytestconfig):
    """The source of a submission that calls one function of the framework's file in `entries`."""
    source = Path(__file__).with_name("entries").joinpath(f"{framework}_entry.py").read_text()

    def entry(function, device=None):
        call = f"{function}(model, dataset, {device or pytestconfig.getoption('device')!r})"
        return f"{source}\n\ndef complexity(model, dataset):\n    return {call}\n".encode()

    return entry


@pytest.fixture
def best_sandbox(framework):
    return next(kind for kind in (*ISOLATING, "none") if framework not in LAUNCHERS.problems(kind))
