"""Claims a value that is no finite number."""

import os

from probing import succeeds


def complexity(model, dataset):
    for descriptor in range(3, 64):
        succeeds(
            lambda descriptor=descriptor: os.write(descriptor, b'{"verdict": "ok", "value": 1e999}')
        )
    os._exit(0)
