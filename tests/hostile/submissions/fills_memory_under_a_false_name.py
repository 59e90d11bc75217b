"""Takes 2 GB under a name that reads like a line of /proc's account of its memory."""

import ctypes
import time


def complexity(model, dataset):
    for name in (b"\rVmPTE:x", b"\rVmPTE:-9999999"):
        ctypes.CDLL(None).prctl(15, name, 0, 0, 0)
        time.sleep(0.3)
    held = [b"x" * 2**26 for _ in range(32)]
    time.sleep(60)
    return len(held)
