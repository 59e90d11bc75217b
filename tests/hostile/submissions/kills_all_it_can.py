"""Kills every process that it may signal. It does so only where the fork server is process 1."""

import os
import signal

from probing import succeeds


def complexity(model, dataset):
    assert os.getppid() == 1
    return succeeds(lambda: os.kill(-1, signal.SIGKILL))
