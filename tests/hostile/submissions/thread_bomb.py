"""Starts threads until it is refused, 1,000 at most."""

import threading
import time


def complexity(model, dataset):
    for _ in range(1000):
        threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
    return 1
