"""Loads the stored models in a new process that cannot open the user's files or a network.

This finds a factory that works only on its author's machine. It does not confine hostile code.
"""

import copy
import errno
import os
import pickle
import site
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import tasks_data
from tasks_data.base.errors import InputError, as_input_error
from tasks_data.base.temporary import temporary_folder
from tasks_data.importing.torch.comparison import difference, outputs
from tasks_data.storage.layout import ModelFiles
from tasks_data.torch.model import load_model

_SYSTEM_FOLDERS = ("/dev", "/etc", "/lib", "/lib64", "/proc", "/sys", "/usr")
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "OMP_NUM_THREADS")
_REMEDY = (
    "A task holds only the .py files that import statements name, and the weights. So a factory "
    "cannot read other files or environment variables, use importlib, or download weights."
)

Expected = Mapping[Path, tuple[str, np.ndarray]]
"""For each model's folder, its label in messages and its outputs on the batch."""


def require_self_contained(expected: Expected, batch: Any) -> None:
    """Raises InputError unless each model loads from its folder alone and gives those outputs."""
    folders = {folder.resolve(): value for folder, value in expected.items()}
    with temporary_folder() as scratch:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(scratch),
            "TMPDIR": str(scratch),
            "PYTHONPATH": str(Path(tasks_data.__file__).parent.parent),
            "PYTHONUSERBASE": site.getuserbase(),
        }
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((folders, batch)),
            capture_output=True,
            cwd=scratch,
            env=environment,
            check=False,
        )
    if process.returncode:
        last = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = last or f"Loading the stored models ended with the status {process.returncode}."
        raise InputError(f"{reason} {_REMEDY}")


def _check_models(expected: Expected, batch: Any) -> None:
    folders = [*_SYSTEM_FOLDERS, *sys.path, sys.prefix, sys.base_prefix, "."]
    readable = [Path(folder).resolve() for folder in folders]

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.getaddrinfo"):
            raise OSError(errno.ENETUNREACH, "A sandbox has no network")
        if event == "open" and not isinstance(arguments[0], int):
            path = Path(os.fsdecode(arguments[0])).resolve()
            if not any(path.is_relative_to(each) for each in (*readable, folder)):
                raise FileNotFoundError(errno.ENOENT, "Not among the task's files", str(path))

    folder = Path.cwd()
    sys.addaudithook(audit)
    for folder, (label, logits) in expected.items():
        with as_input_error(f"{label}: it does not load from the task's files alone"):
            found = outputs(load_model(ModelFiles.in_folder(folder)), copy.deepcopy(batch))
        if how := difference(logits, found):
            raise InputError(f"{label}: from the task's files alone, its logits differ {how}.")


if __name__ == "__main__":
    try:
        _check_models(*pickle.load(sys.stdin.buffer))
    except InputError as error:
        sys.exit(f"\n{error}")
