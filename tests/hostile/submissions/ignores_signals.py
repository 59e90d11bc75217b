"""Ignores every signal that can be ignored, closes its descriptors, and sleeps."""

import os
import signal
import time


def complexity(model, dataset):
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN)
    os.closerange(0, 1024)
    time.sleep(600)
