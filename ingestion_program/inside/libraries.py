"""Imports in the server the science libraries that every child would otherwise import."""

import importlib
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ingestion_program.contract.libraries import LIBRARIES

# Imported only for a submission that names them, as each delays the start by up to a second.
_PRELOADED = {library.module: library.preloaded for library in LIBRARIES if library.preloaded}
_IMPORT = re.compile(rb"\b(?:from|import)[ \t]+(%s)\b" % "|".join(_PRELOADED).encode())
_RECORDED = [library.distribution for library in LIBRARIES if library.is_recorded]


def preload(submission: Path) -> None:
    """Imports those that the submission's source names."""
    importlib.import_module("numpy.random")
    sources = (path.read_bytes() for path in submission.rglob("*.py") if path.is_file())
    for name in sorted({name.decode() for source in sources for name in _IMPORT.findall(source)}):
        for module in _PRELOADED[name]:
            importlib.import_module(module)


def versions(framework_distributions: Iterable[str]) -> dict[str, str]:
    """The versions of the libraries, of Python and of the processor that a value depends on."""
    found = {name: version(name) for name in (*framework_distributions, *_RECORDED)}
    return found | {"python": platform.python_version(), "processor": _processor()}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.machine()
