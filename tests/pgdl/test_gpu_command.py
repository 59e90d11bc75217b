"""`make test-gpu`, where there is no GPU."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tasks_data.runtime.frameworks import Framework
from tests.support.commands import pgdl
from tests.support.driver import HERE, driver
from tests.support.environments import python_without, require_torch
from tests.support.sandboxes import NO_IMAGES

__all__ = ["driver"]

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture
def make(pytestconfig):
    command = ("make", "--directory", pytestconfig.rootpath, "test-gpu")
    return lambda *arguments, **variables: pgdl(*arguments, program=command, **variables)


def test_without_a_gpu_it_says_so_and_fails(make):
    result = make(f"GPU_PYTHON={sys.executable}", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 2
    assert "No GPU is found" in result.stdout + result.stderr


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("framework", Framework)
def test_it_passes_in_a_rehearsal_on_the_cpu_with_one_framework(make, driver, framework):
    require_torch()
    driver.add_card()
    (other,) = set(Framework) - {framework}
    # The rest is the same code for both, so TensorFlow leaves out what only takes time.
    chosen = "" if framework is Framework.TORCH else "-k 'none or upload'"
    with python_without(other) as python:
        packages = sysconfig.get_path("purelib", vars={"base": python.parents[1]})
        shutil.copy(HERE / "sitecustomize.py", Path(packages))
        result = make(
            f"GPU_PYTHON={python}",
            f"GPU_TEST_OPTIONS=--device cpu {chosen}",
            "GPU_SPEED_OPTIONS=--device cpu --examples 10 --runs 1",
            STAND_IN_DEVICES=driver.devices,
            LD_LIBRARY_PATH=driver.folder,
            **NO_IMAGES,
        )
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    assert f"[{framework}-none] PASSED" in result.stdout
    assert "of overhead for a model" in result.stdout
    assert ("A plain PyTorch loop" in result.stdout) == (framework is Framework.TORCH)
