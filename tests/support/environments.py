"""What this Python environment has, and copies of it that lack a framework."""

import os
import shutil
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tasks_data.runtime.frameworks import Framework

PACKAGES = {Framework.TENSORFLOW: ("tensorflow", "keras", "tf_keras"), Framework.TORCH: ("torch",)}


def require_torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed. Run: make setup-torch")


def require_torch_geometric():
    require_torch()
    import tasks_data.torch  # noqa: F401  It lets torch_geometric be imported under PyTorch 2.16.

    return pytest.importorskip("torch_geometric", reason="Run: make setup-torch")


def cuda_12_folder():
    """The folder `nvidia` of TensorFlow's CUDA packages."""
    folder = Path(sys.prefix, "cuda-12/nvidia")
    if not folder.is_dir():
        pytest.skip("The CUDA 12 packages are not there. Run: make setup-cuda-tests")
    return folder


@contextmanager
def python_without(framework, cuda=None):
    """Its interpreter. `cuda` takes the place of the folder `nvidia`.

    Files are hard links, so it is made inside this environment's own folder.
    """
    unwanted = (*PACKAGES[framework], *(["nvidia"] if cuda else []))
    ours = Path(sysconfig.get_path("purelib"))

    def left_out(folder, names):
        if folder != str(ours):
            return {"include", "tests"}  # They have half of all files.
        return [name for name in names if name.split("-")[0] in unwanted]

    with TemporaryDirectory(dir=sys.prefix) as name:
        venv.create(name, symlinks=True)
        theirs = Path(name, ours.relative_to(sys.prefix))
        shutil.copytree(ours, theirs, ignore=left_out, copy_function=os.link, dirs_exist_ok=True)
        if cuda:
            shutil.copytree(cuda, theirs / "nvidia", copy_function=os.link)
        yield Path(name, "bin/python")
