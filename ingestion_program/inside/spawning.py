"""Starts a model's process as a new interpreter, where the server cannot fork one.

On macOS, a process that was forked after a framework's import may crash in the system's libraries.
So each child imports the framework anew, which takes seconds, before its clock starts.
"""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import BaseModel

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.protocol import Setup
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.inside import libraries
from ingestion_program.inside.child import run_child
from ingestion_program.inside.repeatable import repeatable

CAN_FORK = sys.platform == "linux" and hasattr(os, "waitid")


class _Arguments(BaseModel):
    setup: Setup
    task_modules: Sequence[str]
    server: int
    log: int | None


def spawn_child(setup: Setup, task_modules: Sequence[str], server: int, log: int | None) -> int:
    """Starts `run_child` with these descriptors, and returns its process id."""
    for descriptor in filter(None, (server, log)):
        os.set_inheritable(descriptor, True)
    arguments = _Arguments(setup=setup, task_modules=task_modules, server=server, log=log)
    command = [sys.executable, "-P", "-B", "-u", "-m", __name__, arguments.model_dump_json()]
    return os.posix_spawn(sys.executable, command, os.environ)


def has_exited(child: int) -> bool:
    """Does not reap the child, so that its id stays its own."""
    if sys.platform == "linux" and CAN_FORK:
        return bool(os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    import psutil  # A sandbox may lack it, but is always Linux.

    return psutil.Process(child).status() == psutil.STATUS_ZOMBIE


@contextmanager
def _as_if_forked(setup: Setup, task_modules: Sequence[str]) -> Iterator[None]:
    """Makes what a forked child inherits from the server."""
    backend, submission = BACKENDS[setup.framework], SlotFolder(setup.folder).submission
    with libraries.without_logs():
        backend.import_framework()
        libraries.preload(submission, setup.framework, task_modules)
        backend.preload(submission, setup.runtime)
    with repeatable(backend, setup.runtime):
        yield


if __name__ == "__main__":
    given = _Arguments.model_validate_json(sys.argv[1])
    run_child(
        given.setup,
        socket.socket(fileno=given.server),
        given.log,
        SlotFolder(given.setup.folder).local_request(),
        _as_if_forked(given.setup, given.task_modules),
    )
