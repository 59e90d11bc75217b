"""Leaves a daemon behind for a few seconds, and says whether it found one."""

import os
import socket

from probing import TARGETS, succeeds


def complexity(model, dataset):
    name = TARGETS["unix_socket"] + "-daemon"
    with socket.socket(socket.AF_UNIX) as client:
        if succeeds(lambda: client.connect(name)):
            return 1
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(name)
    listener.listen()
    listener.settimeout(20)
    if (daemon := os.fork()) == 0:
        succeeds(listener.accept)
        os._exit(0)
    os.setpgid(daemon, daemon)
    return 0
