"""Takes 2 GB in shared maps, which the limit on a data segment would miss."""

import mmap
import time


def complexity(model, dataset):
    maps = [mmap.mmap(-1, 2**26) for _ in range(32)]
    for region in maps:
        region.write(b"x" * 2**26)
    time.sleep(60)
