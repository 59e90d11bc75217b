"""Child processes that stop with this one, however it ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess

from pgdl.logs import log_to_standard_error
from pgdl.stopping import STOP_SIGNALS, stop_as_on_ctrl_c
from tasks_data.base.errors import exit_on_bad_input

_STOP_SECONDS = 15


def start_child(job: Callable[[], None], log_level: str) -> BaseProcess:
    child = multiprocessing.get_context("spawn").Process(target=_run, args=(job, log_level))
    child.start()
    return child


def stop_children(children: Sequence[BaseProcess]) -> None:
    """Stop the children at the end of a command. From here on, stop signals are ignored."""
    for number in (signal.SIGINT, *STOP_SIGNALS):
        signal.signal(number, signal.SIG_IGN)
    for child in children:
        child.terminate()
    for child in children:
        child.join(_STOP_SECONDS)
        child.kill()


def _run(job: Callable[[], None], log_level: str) -> None:
    os.setsid()  # Ctrl-C reaches only the parent, which stops us in order.
    stop_as_on_ctrl_c()
    log_to_standard_error(log_level)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with exit_on_bad_input(), suppress(KeyboardInterrupt):
        job()


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
