"""Errors whose message is written for the person who supplied the input."""

import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import NoReturn


class InputError(Exception):
    """Something that a user gave us is wrong; the message names the cause."""


class TaskError(InputError):
    """A task's files do not follow the format."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Joins names for an error message. After the first `most`, the rest are only counted."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest if texts else "nothing"


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """The first `most` lines for an error message, and then one that counts any others."""
    return [*lines[:most], *([f"And {len(lines) - most:,} more."] if lines[most:] else [])]


@contextmanager
def as_input_error(summary: str) -> Iterator[None]:
    """Turns any exception in the block into an InputError that begins with `summary`.

    Use it around a library that reads a user's file, and may raise anything if that is damaged.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        raise InputError(f"{summary}: {reason}.") from error


def require_file(path: Path) -> None:
    """Raises TaskError unless `path` is a regular file. Reading a named pipe could block."""
    if not path.is_file():
        raise TaskError(f"{path} is {'not a file' if path.exists() else 'missing'}.")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Ends a command with a message and exit code 2 on bad input, a bad path or a full disk."""
    try:
        yield
    except InputError as error:
        _exit(str(error))
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        if path := (is_full and error.filename2) or error.filename:  # A copy names both files.
            _exit(f"{path}: {error.strerror}.")
        if is_full:  # A failed write does not name its file.
            _exit(
                f"{error.strerror}. Check the disk that this command writes to, and that of the "
                f"temporary files in {gettempdir()}, which TMPDIR moves."
            )
        raise


def _exit(reason: str) -> NoReturn:
    print(f"Error: {printable(reason)}", file=sys.stderr)
    sys.exit(2)


def printable(text: str) -> str:
    """Escapes the control characters in a user's text, which a terminal would interpret."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
