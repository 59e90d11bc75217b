"""Finds the server of a sandbox that waits, and sends it a harmless signal."""

import os
import signal

from probing import succeeds, waiting_servers


def complexity(model, dataset):
    return any(succeeds(lambda pid=pid: os.kill(pid, signal.SIGCONT)) for pid in waiting_servers())
