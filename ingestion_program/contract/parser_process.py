"""Parses a submission's code in another process, with limits on its CPU time and memory.

Python's parser and compiler take quadratic or exponential time on many kinds of source, and cannot
be interrupted. A process is kept for the next call, since its start costs far more than most calls.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore
from typing import IO, TypeVar, cast

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.limits import MB

T = TypeVar("T")
Code = TypeVar("Code")

_BASE_SECONDS = 1
_SECONDS_A_MB = 8  # A table of one-digit numbers, the densest real code, takes about half.
_MAX_SECONDS = 10
_MAX_MEMORY_BYTES = 1024 * MB
_MAX_REPLY_BYTES = 4 * MB
_MAX_PROCESSES = 4
_KEPT_UP_TO_BYTES = MB // 10  # After more code, a process would hold on to much memory.
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"


class _Process:
    """A process that runs `serve`. It finds only the standard library and our own packages."""

    def __init__(self) -> None:
        self._popen = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _PROGRAM, Path(__file__).parents[2]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # It ends with its input, and not on the terminal's Ctrl-C.
        )
        self._requests = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)

    @property
    def is_running(self) -> bool:
        return self._popen.poll() is None

    def call(self, function: Callable[[Code], object], code: Code, seconds: float) -> object:
        """The function's result or its `SubmissionError`. MemoryError stands for any limit."""
        try:
            pickle.dump((function, code, seconds), self._requests)
            self._requests.flush()
            return pickle.load(self._replies)
        except (BrokenPipeError, EOFError):
            if -(status := self._popen.wait()) in (signal.SIGPROF, signal.SIGSEGV, signal.SIGABRT):
                return MemoryError()
            raise RuntimeError(f"The parser's process ended with status {status}.") from None

    def close(self) -> None:
        with suppress(BrokenPipeError), self._popen:
            self._popen.kill()
        self._popen.wait()


_idle: list[_Process] = []
_turns = BoundedSemaphore(_MAX_PROCESSES)
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def parse_within_limits(function: Callable[[Code], T], code: Code, size: int) -> T:
    """Calls a module's function that parses up to `size` bytes of `code`, and runs none of it.

    Raises the function's `SubmissionError`, or one that names the limits.
    """
    seconds = min(_BASE_SECONDS + _SECONDS_A_MB * size / MB, _MAX_SECONDS)
    with _turns:
        process, is_kept = _take_process(), False
        try:
            reply = process.call(function, code, seconds)
            is_kept = size <= _KEPT_UP_TO_BYTES and not isinstance(reply, MemoryError)
        finally:
            if is_kept:
                _idle.append(process)
            else:
                process.close()
    if isinstance(reply, MemoryError):
        raise SubmissionError(
            f"Python cannot parse the submission's code within {seconds:.1f} s of CPU time and "
            f"{_MAX_MEMORY_BYTES // MB:,} MB. Simplify generated code, and put data in other files."
        )
    if isinstance(reply, SubmissionError):
        raise reply
    return cast(T, reply)


def serve() -> None:
    """Answers each call on the standard input, until that ends."""
    import resource  # The client imports this module on Windows too.

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is already set.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    with suppress(EOFError):
        while True:
            sys.stdout.buffer.write(_reply(*pickle.load(sys.stdin.buffer)))
            sys.stdout.buffer.flush()


def _reply(function: Callable[[Code], object], code: Code, seconds: float) -> bytes:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    gc.disable()  # It would search a growing syntax tree again and again.
    try:
        if len(reply := pickle.dumps(function(code))) <= _MAX_REPLY_BYTES:
            return reply
    except SubmissionError as error:
        return pickle.dumps(error)
    except (MemoryError, SystemError):  # The compiler loses some of its memory errors.
        pass
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()
    return pickle.dumps(MemoryError())


def _take_process() -> _Process:
    with suppress(IndexError):
        while not (process := _idle.pop()).is_running:
            process.close()
        return process
    return _Process()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()
