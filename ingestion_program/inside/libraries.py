"""Imports in the server the science libraries that every child would otherwise import."""

import importlib
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from ingestion_program.contract.libraries import LIBRARIES, TORCH_LIBRARIES
from ingestion_program.contract.preloading import modules_for_sources
from tasks_data.runtime.frameworks import Framework


def preload(submission: Path, framework: Framework, task_modules: Iterable[str]) -> None:
    """Imports only those that the submission names or the task needs, as each delays the start."""
    importlib.import_module("numpy.random")
    sources = (path.read_bytes() for path in submission.rglob("*.py") if path.is_file())
    for module in sorted(modules_for_sources(sources, framework).union(task_modules)):
        with suppress(ModuleNotFoundError):  # A child that needs it reports it.
            importlib.import_module(module)


@contextmanager
def without_logs() -> Iterator[None]:
    """Discards standard error, to which TensorFlow logs as it is imported."""
    terminal = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def versions(framework_distributions: Iterable[str]) -> dict[str, str]:
    """The versions of the libraries, of Python and of the processor that a value depends on."""
    used = (*LIBRARIES, *(each for each in TORCH_LIBRARIES if each.module in sys.modules))
    recorded = (library.distribution for library in used if library.is_recorded)
    found = {name: version(name) for name in (*framework_distributions, *recorded)}
    return found | {"python": platform.python_version(), "processor": _processor()}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.machine()
