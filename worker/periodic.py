"""Repeats an action in a thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Calls `action` now and then `seconds` apart, until the block ends. It must not raise."""
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            action()
            done.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
