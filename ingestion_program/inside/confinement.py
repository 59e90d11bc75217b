"""Restrictions that the server and a child put on themselves, beyond those of the sandbox."""

import ctypes
import os
import resource
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ingestion_program.contract.limits import Limits
from ingestion_program.inside.syscall_filter import filter_program, seccomp_number

_PR_SET_DUMPABLE = 4
_SECCOMP_SET_MODE_FILTER = _SECCOMP_ALL_THREADS = 1
_CUDA_START_CALLS = ("memfd_create",)
"""CUDA is reported to fail with its error 304 where it cannot use these as it starts."""
_INSTRUCTION_BYTES = 8


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def confine_server(is_sandboxed: bool, has_gpu: bool) -> None:
    """Closes /proc/1 to children, and filters the system calls of the server and all of them."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if is_sandboxed:
        _call("prctl", _PR_SET_DUMPABLE, 0)
        filter_calls(_CUDA_START_CALLS if has_gpu else ())


def filter_calls(allowed: Collection[str] = ()) -> None:
    """Installs the seccomp filter on every thread. Filters add up, and none can be removed."""
    instructions = filter_program(allowed)
    program = _Program(len(instructions) // _INSTRUCTION_BYTES, instructions)
    arguments = (_SECCOMP_SET_MODE_FILTER, _SECCOMP_ALL_THREADS, ctypes.addressof(program))
    _call("syscall", seccomp_number(), *arguments)


def confine_child(limits: Limits, is_sandboxed: bool) -> None:
    """Limits a child's processes, and lowers its priority for the CPU and for memory."""
    if is_sandboxed:
        _call("prctl", _PR_SET_DUMPABLE, 1)  # so that its memory can be measured
        if os.environ.get("COUNT_PROCESSES_BY_USER"):
            resource.setrlimit(resource.RLIMIT_NPROC, (limits.processes_on_host,) * 2)
    # Should the host run short, the submission is slowed or killed first.
    os.nice(5)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _call(function: str, *arguments: int) -> None:
    if ctypes.CDLL(None, use_errno=True)[function](*map(ctypes.c_ulong, arguments)):
        number = ctypes.get_errno()
        raise OSError(number, f"{function}({arguments[0]}): {os.strerror(number)}")
