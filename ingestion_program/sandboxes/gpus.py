"""Finds this host's GPUs, and reads their condition. It asks NVML, and never starts CUDA."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil
import pynvml

from ingestion_program.contract.limits import MB
from tasks_data.base.errors import InputError, listing

DEVICES = Path("/dev")
_WSL_DEVICE = "dxg"
PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_BUSY_SHARE, _BUSY_BYTES = 0.1, 1024 * MB
"""A card is in others' use while they hold more than both. A desktop holds less."""
_RELEASE_SECONDS = 5
"""How long the driver may take to free the memory of a process that was killed."""


@dataclass(frozen=True)
class Gpu:
    """An NVIDIA card.

    `problem` says why nothing can run on it. Under WSL2 all cards have one `device`.
    """

    index: int
    uuid: str
    name: str
    device: Path
    driver_folder: Path
    capability: tuple[int, int] | None = None
    problem: str | None = None

    @property
    def label(self) -> str:
        return f"GPU {self.index}, {self.name}"

    @property
    def is_on_wsl(self) -> bool:
        return self.device.name == _WSL_DEVICE


def find_gpus() -> list[Gpu]:
    """This host's cards, in nvidia-smi's order. Raises if their driver is missing or broken."""
    try:
        _start_nvml()
        return [_describe(index) for index in range(pynvml.nvmlDeviceGetCount())]
    except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded) as error:
        if not _has_nvidia_card():
            return []
        raise InputError(
            f"This machine has an NVIDIA card, and no driver for it: {error}. Install the driver, "
            "and for a container the NVIDIA Container Toolkit."
        ) from error
    except pynvml.NVMLError as error:
        raise InputError(f"The NVIDIA driver does not answer: {error}. See: nvidia-smi") from error


def wanted_gpus(names: str | None) -> list[Gpu]:
    """The cards in `names`, or without it those that CUDA_VISIBLE_DEVICES allows."""
    if names is not None:
        return choose_gpus(find_gpus(), names)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    found = [] if visible in ("", "-1") else find_gpus()
    return choose_gpus(found, visible) if found and visible else found


def choose_gpus(gpus: Sequence[Gpu], names: str) -> list[Gpu]:
    """Picks cards by `names`: indices or UUIDs, separated by commas."""
    known = {name: gpu for gpu in gpus for name in (str(gpu.index), gpu.uuid) if name}
    wanted = [name.strip() for name in names.split(",")]
    if unknown := [repr(name) for name in wanted if name not in known]:
        found = listing(f"{gpu.index} ({gpu.name})" for gpu in gpus) if gpus else "none"
        raise InputError(f"There is no GPU {listing(unknown)}. This machine has {found}.")
    return list(dict.fromkeys(known[name] for name in wanted))


def current_problem(gpu: Gpu) -> str | None:
    """Why the card should not be given work. Ask only while nothing of ours runs on it."""
    try:
        used, total = memory_bytes(gpu)
    except pynvml.NVMLError as error:
        return f"It does not answer: {error}."
    if used > max(_BUSY_SHARE * total, _BUSY_BYTES):
        return f"Other processes hold {used // MB:,} of its {total // MB:,} MB."
    return None


def persistent_problem(gpu: Gpu) -> str | None:
    """`current_problem`, if it lasts a few seconds. The driver is slow to free a run's memory."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while (problem := current_problem(gpu)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return problem


def memory_bytes(gpu: Gpu) -> tuple[int, int]:
    """The card's used and total memory. Both are 0 if it has none of its own."""
    # Unlike the first version, it does not count what the driver reserves as used.
    read_memory = partial(pynvml.nvmlDeviceGetMemoryInfo, version=pynvml.nvmlMemory_v2)
    memory = _if_supported(read_memory, pynvml.nvmlDeviceGetHandleByIndex(gpu.index))
    return (memory.used, memory.total) if memory else (0, 0)


@cache
def _start_nvml() -> None:
    """Starts NVML once, since that takes seconds on a host without persistence mode."""
    pynvml.nvmlInit()


def _describe(index: int) -> Gpu:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid, name = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
        minor = _if_supported(pynvml.nvmlDeviceGetMinorNumber, handle)
        capability = _if_supported(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
        is_split, _ = _if_supported(pynvml.nvmlDeviceGetMigMode, handle) or (False, False)
    except pynvml.NVMLError as error:
        return Gpu(index, "", "unknown", Path(), Path(), problem=f"It does not answer: {error}.")
    mapped = (Path(region.path) for region in psutil.Process().memory_maps())
    return Gpu(
        index=index,
        uuid=uuid,
        name=name,
        device=DEVICES / (_WSL_DEVICE if minor is None else f"nvidia{minor}"),
        driver_folder=next(path.parent for path in mapped if path.name.startswith("libnvidia-ml")),
        capability=capability,
        problem="It is in MIG mode, which is not supported." if is_split else None,
    )


def _if_supported(query: Callable[[Any], Any], handle: Any) -> Any:
    try:
        return query(handle)
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_FunctionNotFound):
        return None


def _has_nvidia_card() -> bool:
    return any(
        (card / "vendor").read_text().startswith(_NVIDIA)
        and (card / "class").read_text().startswith(_DISPLAY_CLASS)
        for card in PCI_DEVICES.glob("*")
    )
