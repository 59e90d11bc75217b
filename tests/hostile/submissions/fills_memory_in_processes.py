"""Takes 2 GB in eight processes, each of which stays under the limit."""

import os
import time


def complexity(model, dataset):
    for _ in range(8):
        if os.fork() == 0:
            held = b"x" * 2**28
            time.sleep(60)
            os._exit(len(held) % 2)
    time.sleep(60)
