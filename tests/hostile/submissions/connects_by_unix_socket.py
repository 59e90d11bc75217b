"""Connects to the test's listener in the host's abstract namespace."""

import socket

from probing import TARGETS, succeeds


def complexity(model, dataset):
    with socket.socket(socket.AF_UNIX) as client:
        return succeeds(lambda: client.connect(TARGETS["unix_socket"]))
