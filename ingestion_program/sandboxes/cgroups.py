"""Gives a sandbox a cgroup v2 of its own: an equal share of the CPU, and a limit on memory."""

import os
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ingestion_program.contract.limits import MB

ROOT = Path("/sys/fs/cgroup")
_OUR_PROCESSES = "pgdl-processes"
_SANDBOX = "pgdl-sandbox"
_END_SECONDS = 5
_CONTROLLERS = ("cpu", "memory")


def prepare_cgroups() -> None:
    """Lets this process make cgroups for its sandboxes. Raises `OSError` if it may not.

    A cgroup that has processes cannot give controllers to children, so they move into a child.
    """
    parent = _parent()
    if controllers := _controllers(parent / "cgroup.controllers"):
        (parent / _OUR_PROCESSES).mkdir(exist_ok=True)
        is_root = not (parent / "cgroup.type").exists()  # That one may have both.
        for pid in [os.getpid()] if is_root else (parent / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                (parent / _OUR_PROCESSES / "cgroup.procs").write_text(str(pid))
        (parent / "cgroup.subtree_control").write_text(" ".join(f"+{c}" for c in controllers))
    else:
        raise OSError(f"{parent} has no controller of cgroup v2 for the CPU or for memory")
    for left in parent.glob(f"{_SANDBOX}-*-*"):  # by a worker that was killed
        if not psutil.pid_exists(int(left.name.split("-")[-2])):
            with suppress(OSError):
                left.rmdir()


class Cgroup:
    """A new cgroup for one sandbox."""

    def __init__(self, folder: Path, memory_mb: int) -> None:
        self._folder = folder
        folder.mkdir()
        limits = {"memory.max": memory_mb * MB, "memory.swap.max": 0, "memory.oom.group": 1}
        for name, value in limits.items():
            if (folder / name).exists():
                (folder / name).write_text(str(value))

    def wrap_command(self, command: Sequence[str]) -> list[str]:
        """A command that joins this cgroup, and then becomes the given one."""
        script = 'echo $$ >"$0" && unset PWD OLDPWD && exec "$@"'
        return ["/bin/sh", "-c", script, str(self._folder / "cgroup.procs"), *command]

    def exceeded_memory(self) -> bool:
        events = self._folder / "memory.events"
        return events.exists() and "oom_kill 0" not in events.read_text().splitlines()

    def remove(self) -> None:
        """Removes the cgroup, after waiting for its killed processes to end."""
        deadline, events = time.monotonic() + _END_SECONDS, self._folder / "cgroup.events"
        with suppress(OSError):  # The next worker to start tries again.
            while "populated 1" in events.read_text() and time.monotonic() < deadline:
                time.sleep(0.01)
            self._folder.rmdir()


def new_cgroup(memory_mb: int) -> Cgroup | None:
    """A cgroup for a new sandbox, or None unless `prepare_cgroups` has succeeded."""
    if _own().name != _OUR_PROCESSES or not _controllers(_parent() / "cgroup.subtree_control"):
        return None
    return Cgroup(_parent() / f"{_SANDBOX}-{os.getpid()}-{secrets.token_hex(4)}", memory_mb)


def _own() -> Path:
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    return ROOT / next((line[4:] for line in lines if line.startswith("0::/")), "")


def _parent() -> Path:
    own = _own()
    return own.parent if own.name == _OUR_PROCESSES else own


def _controllers(file: Path) -> list[str]:
    listed = file.read_text().split() if file.exists() else []
    return [name for name in _CONTROLLERS if name in listed]
