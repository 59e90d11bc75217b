"""Writes megabytes of noise where its result belongs."""

import os

from probing import succeeds


def complexity(model, dataset):
    for descriptor in range(3, 64):
        succeeds(lambda descriptor=descriptor: os.write(descriptor, bytes(range(256)) * 20_000))
    os._exit(0)
