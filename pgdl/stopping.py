"""SIGTERM and a closed terminal unwind a command as Ctrl-C does, so that it cleans up."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
"""Windows has no SIGHUP."""

_REPEAT_SECONDS = 0.01


def stop_as_on_ctrl_c() -> None:
    """Makes the stop signals raise KeyboardInterrupt, unless already ignored or handled.

    Python discards an exception in a finalizer, so a signal that arrives in one is sent again.
    """
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)
    if not isinstance(sys.unraisablehook, _RepeatLostStop):
        sys.unraisablehook = _RepeatLostStop(sys.unraisablehook)


@dataclass(frozen=True)
class _RepeatLostStop:
    """A `sys.unraisablehook`, which leaves all other exceptions to `report`."""

    report: Callable[["sys.UnraisableHookArgs"], object]

    def __call__(self, lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            # `Thread.start` would wait for the thread, whose signal could then arrive in here.
            _thread.start_new_thread(_interrupt_soon, ())
        else:
            self.report(lost)


def _interrupt_soon() -> None:
    time.sleep(_REPEAT_SECONDS)
    for number in (signal.SIGINT, *STOP_SIGNALS):
        if signal.getsignal(number) is signal.default_int_handler:
            if hasattr(signal, "pthread_kill"):  # It also ends a system call that is waiting.
                signal.pthread_kill(threading.main_thread().ident or 0, number)
            else:
                signal.raise_signal(number)
            return
