"""Takes 2 GB, and no more."""

import time


def complexity(model, dataset):
    held = [b"x" * 2**26 for _ in range(32)]
    time.sleep(60)
    return len(held)
