"""Lets TensorFlow find its CUDA libraries, and says why it finds no GPU. Imports no framework."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

from tasks_data.runtime.cuda_driver import driver_problem

# By the folder of each in NVIDIA's packages. TensorFlow skips every GPU if one does not load.
_LIBRARIES = {
    "cuda_runtime": "libcudart.so.12",
    "cublas": "libcublas.so.12",
    "cufft": "libcufft.so.11",
    "cusparse": "libcusparse.so.12",
    "cusolver": "libcusolver.so.11",
    "cudnn": "libcudnn.so.9",
}


def load_cuda_libraries() -> None:
    """Preloads the CUDA libraries, with no call to the driver. Do so before looking for GPUs.

    TensorFlow 2.21 does not search the folder of cuSOLVER, but takes a library that is loaded.
    """
    if os.environ.get("CUDA_VISIBLE_DEVICES") != "" and _load("libcuda.so.1") is None:
        _load_all()


def why_no_gpu() -> str:
    """Why TensorFlow finds no GPU. It initializes CUDA, so never call it before a fork."""
    if problem := driver_problem():
        return problem
    if error := _load_all():
        return (
            f"A library of CUDA 12 does not load: {error}. Install them with pip install -r "
            "requirements-cuda.txt, where PyTorch is not, or build the image without DEVICE=cpu."
        )
    return "The driver and the CUDA libraries load. TF_CPP_MIN_LOG_LEVEL=0 shows TensorFlow's log."


@cache
def _load_all() -> str | None:
    """Loads the libraries. Returns the first error, since later ones may then be PyTorch's."""
    for package, name in _LIBRARIES.items():
        installed = (Path(folder, "nvidia", package, "lib", name) for folder in sys.path)
        if error := _load(str(next(filter(Path.is_file, installed), name))):
            return error
    return None


def _load(library: str) -> str | None:
    """Loads a shared library. Returns the loader's message if that fails."""
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return None
