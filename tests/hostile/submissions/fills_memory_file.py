"""Takes 2 GB in a file that lives in memory and is mapped by no process."""

import os


def complexity(model, dataset):
    file = os.memfd_create("hoard")
    for _ in range(32):
        os.write(file, b"x" * 2**26)
    return 1
