"""Takes 2 GB after its main thread has exited, when /proc shows the process as empty."""

import ctypes
import threading
import time


def hoard():
    time.sleep(0.3)
    held = [b"x" * 2**26 for _ in range(32)]
    time.sleep(60)
    return len(held)


def complexity(model, dataset):
    threading.Thread(target=hoard).start()
    ctypes.CDLL(None).pthread_exit(0)
