"""Errors whose message is written for the person who supplied the input."""

from collections.abc import Iterable


class InputError(Exception):
    """Something that a user gave us is wrong; the message names the cause."""


class TaskError(InputError):
    """A task's files do not follow the format."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for an error message, cut short where there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest if texts else "nothing"
