"""Imports in the server what every child would otherwise import for itself."""

import importlib
import platform
import re
from importlib.metadata import version
from pathlib import Path

# Imported only for a submission that names them, as each delays the start by up to a second.
_OPTIONAL = {
    "PIL": ["PIL.Image"],
    "matplotlib": ["matplotlib.pyplot"],
    "networkx": ["networkx"],
    "pandas": ["pandas"],
    "scipy": ["scipy.linalg", "scipy.spatial", "scipy.stats"],
    "sklearn": ["sklearn.decomposition", "sklearn.metrics", "sklearn.preprocessing"],
    "tqdm": ["tqdm"],
}
_IMPORT = re.compile(rb"\b(?:from|import)[ \t]+(%s)\b" % "|".join(_OPTIONAL).encode())
_RECORDED = ("tensorflow", "tf-keras", "numpy", "scipy", "scikit-learn")


def preload(submission: Path) -> dict[str, str]:
    """Returns the versions that a value depends on."""
    from ingestion_program.inside import child, names_of_2020  # noqa: F401

    sources = (path.read_bytes() for path in submission.rglob("*.py") if path.is_file())
    for name in sorted({name.decode() for source in sources for name in _IMPORT.findall(source)}):
        for module in _OPTIONAL[name]:
            importlib.import_module(module)
    names_of_2020.restore(submission)
    versions = {name: version(name) for name in _RECORDED}
    return versions | {"python": platform.python_version(), "processor": _processor()}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.machine()
