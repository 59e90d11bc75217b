"""Parses a submission's code in another process, with limits on its CPU time and memory.

Python's parser and compiler take quadratic or exponential time on many kinds of source, and cannot
be interrupted. A process is kept for the next call, since its start costs far more than most calls.
Windows has neither limit. There the caller ends the process after a multiple of that time.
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
from threading import BoundedSemaphore, Timer
from typing import IO, TypeVar, cast

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.limits import MB

T = TypeVar("T")
Code = TypeVar("Code")

_BASE_SECONDS = 1
_SECONDS_A_MB = 8  # A table of one-digit numbers, the densest real code, takes about half.
_MAX_SECONDS = 10
_HAS_LIMITS = hasattr(signal, "setitimer")
_WAIT_FACTOR = 5  # Without them, the time includes the process's start and waiting for a core.
_WINDOWS_STACK_OVERFLOW = 0xC00000FD
_LIMIT_STATUSES = {
    _WINDOWS_STACK_OVERFLOW,
    *(-each for each in signal.Signals if each.name in ("SIGPROF", "SIGSEGV", "SIGABRT")),
}
_MAX_MEMORY_BYTES = 1024 * MB
_MAX_REPLY_BYTES = 4 * MB
_MAX_PROCESSES = 4
_KEPT_UP_TO_BYTES = MB // 10  # After more code, a process would hold on to much memory.
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"


class _Process:
    """A process that runs `serve`. It finds only the standard library and our own packages."""

    def __init__(self) -> None:
        self._popen = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _PROGRAM, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # It ends with its input, and not on the terminal's Ctrl-C.
        )
        self._requests = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)
        self._is_late = False

    @property
    def is_running(self) -> bool:
        return self._popen.poll() is None

    def call(self, function: Callable[[Code], object], code: Code, seconds: float) -> object:
        """The function's result or its `SubmissionError`. MemoryError stands for any limit."""
        timer = Timer(_WAIT_FACTOR * seconds, self._end_as_late)
        try:
            if not _HAS_LIMITS:
                timer.start()
            pickle.dump((function, code, seconds), self._requests)
            self._requests.flush()
            return pickle.load(self._replies)
        except (OSError, EOFError):  # On Windows, a closed pipe is not a BrokenPipeError.
            if (status := self._popen.wait()) in _LIMIT_STATUSES or self._is_late:
                return MemoryError()
            raise RuntimeError(f"The parser's process ended with status {status}.") from None
        finally:
            timer.cancel()

    def _end_as_late(self) -> None:
        self._is_late = True
        self._popen.kill()

    def close(self) -> None:
        with suppress(OSError), self._popen:
            self._popen.kill()
        self._popen.wait()


_idle: list[_Process] = []
_turns = BoundedSemaphore(_MAX_PROCESSES)
if hasattr(os, "register_at_fork"):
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
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Windows has no sessions to keep Ctrl-C away.
    if sys.platform != "win32" and _HAS_LIMITS:
        import resource

        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is already set, or macOS refuses this one.
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    with suppress(EOFError):
        while True:
            sys.stdout.buffer.write(_reply(*pickle.load(sys.stdin.buffer)))
            sys.stdout.buffer.flush()


def _reply(function: Callable[[Code], object], code: Code, seconds: float) -> bytes:
    _limit_cpu_time(seconds)
    gc.disable()  # It would search a growing syntax tree again and again.
    try:
        if len(reply := pickle.dumps(function(code))) <= _MAX_REPLY_BYTES:
            return reply
    except SubmissionError as error:
        return pickle.dumps(error)
    except (MemoryError, SystemError):  # The compiler loses some of its memory errors.
        pass
    finally:
        _limit_cpu_time(0)
        gc.enable()
    return pickle.dumps(MemoryError())


def _limit_cpu_time(seconds: float) -> None:
    """Ends this process after so much more CPU time. 0 lifts the limit."""
    if sys.platform != "win32" and _HAS_LIMITS:
        signal.setitimer(signal.ITIMER_PROF, seconds)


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
