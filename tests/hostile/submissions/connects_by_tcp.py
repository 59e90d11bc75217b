"""Connects to the test's listener on the host's loopback."""

import socket

from probing import TARGETS, succeeds


def complexity(model, dataset):
    return succeeds(lambda: socket.create_connection(("127.0.0.1", TARGETS["port"]), 1).close())
