"""Removes the processes and files of one model's run, and detects what cannot be undone."""

import os
import resource
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

_RESOURCES = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]


def end_processes(child: int, is_sandboxed: bool) -> int:
    """Ends the child and what it started, and returns the child's exit code."""
    for kill in (os.kill, os.killpg):  # It is not yet reaped, so the id is still its own.
        with suppress(ProcessLookupError, PermissionError):
            kill(child, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if is_sandboxed:
        # Every orphan of a sandbox becomes ours, so with no child left it is empty.
        with suppress(ChildProcessError):
            while True:
                _kill_all_others()
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    return exit_code


def wipe_scratch(scratch: Path, is_sandboxed: bool) -> bool:
    """Empties the writable folders, and returns whether everything could be removed."""
    try:
        for folder in _writable_folders(scratch, is_sandboxed):
            for path in list(folder.iterdir()):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
            os.utime(folder)
    except (OSError, RecursionError):
        return False
    return True


def fingerprint(scratch: Path, is_sandboxed: bool) -> object:
    """A snapshot, to compare later, of what a child can change in the server and its folders."""
    folders = _writable_folders(scratch, is_sandboxed)
    state: list[object] = [resource.getrlimit(limit) for limit in _RESOURCES]
    state.append(os.getpriority(os.PRIO_PROCESS, 0))
    state += [folder.stat().st_mode for folder in folders]
    if sys.platform == "linux" and is_sandboxed:
        state.append(os.sched_getscheduler(0))
        state += [os.listxattr(folder) for folder in folders]
    return state


def _writable_folders(scratch: Path, is_sandboxed: bool) -> list[Path]:
    """The folders to wipe. Outside a sandbox, /dev/shm is the host's and is left alone."""
    return [scratch, Path("/dev/shm")] if is_sandboxed else [scratch]


def _kill_all_others() -> None:
    for path in Path("/proc").iterdir():
        if path.name.isdigit() and path.name != "1":
            with suppress(ProcessLookupError):
                os.kill(int(path.name), signal.SIGKILL)
