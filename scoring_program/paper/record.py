"""The record from which a result can be traced and repeated."""

import hashlib
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scoring_program.chance import SEED
from tasks_data.base.distribution import installed_versions
from tasks_data.reference import Reference

FORMAT = "pgdl-record-1"

_PACKAGES = ("numpy", "pandas", "matplotlib")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_record(
    references: Mapping[str, Reference], files: Mapping[str, Path], entries: Mapping[str, Any]
) -> dict[str, Any]:
    """The caller's `entries`, with the versions, and the hashes of references and written files."""
    return {
        "format": FORMAT,
        **entries,
        "references": {name: _reference_digest(task) for name, task in references.items()},
        "shuffle_seed": SEED,
        "versions": {
            "python": platform.python_version(),
            **installed_versions(),
            **{package: version(package) for package in _PACKAGES},
        },
        "files": {name: file_digest(path) for name, path in files.items()},
    }


def _reference_digest(reference: Reference) -> str:
    axes = {name: [axis.values, axis.levels] for name, axis in reference.axes.items()}
    return hashlib.sha256(json.dumps([reference.gaps, axes]).encode()).hexdigest()
