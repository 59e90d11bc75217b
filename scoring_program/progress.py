"""Shows how far the statistics' long loops are, if a command has asked for that."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """In the block, `tracked` loops have bars on standard error, if that is a terminal."""
    from tasks_data.base.progress import progress_bar

    display = progress_bar(transient=True)
    if not display.console.is_interactive:
        yield
        return
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


def tracked(items: Collection[T], description: str) -> Iterator[T]:
    """Yields the items. A loop over several has a bar for as long as it runs."""
    if len(items) < 2 or (display := _display.get()) is None:
        yield from items
        return
    bar = display.add_task(description, total=len(items))
    try:
        for item in items:
            yield item
            display.advance(bar)
    finally:
        display.remove_task(bar)
