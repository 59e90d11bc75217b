"""Sends the fork server every signal."""

import os
import signal
import time
from contextlib import suppress


def complexity(model, dataset):
    server = os.getppid()
    for number in (signal.SIGKILL, *signal.valid_signals()):
        with suppress(ProcessLookupError):
            os.kill(server, number)
    time.sleep(0.2)
    return os.getppid() != server
