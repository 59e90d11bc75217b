"""Starts PyTorch on a GPU, in a child."""

import torch
from torch.nn import functional

from tasks_data.base.errors import InputError
from tasks_data.runtime.cuda_driver import driver_problem


def open_gpu() -> None:
    """Starts the GPU and computes on it. Raises `InputError` if that fails."""
    if problem := driver_problem():
        raise InputError(f"PyTorch finds no GPU. {problem}")
    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"PyTorch cannot start CUDA. {error}") from error
    start_libraries("cuda")


def start_libraries(device: str) -> None:
    """Runs a small forward and backward pass, as cuDNN and cuBLAS load at their first use."""
    # An operation that has no deterministic kernel warns, and runs.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    images = torch.ones(2, 4, 8, 8, device=device, requires_grad=True)
    kernel = torch.ones(4, 4, 3, 3, device=device, requires_grad=True)
    rows = functional.max_pool2d(functional.conv2d(images, kernel, padding=1), 2).flatten(1)
    for gradient in torch.autograd.grad((rows @ rows.T).sum(), [images, kernel]):
        gradient.cpu()
