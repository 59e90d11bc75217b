"""Limits the values that a built-in factory passes on to a library."""

import re
from collections.abc import Mapping
from typing import Any

from tasks_data.base.errors import InputError

_WORD = re.compile(r"(?!_)[A-Za-z0-9_+|-]{0,40}")


def require_plain(arguments: Mapping[str, Any]) -> None:
    """Raises InputError if a value holds a text that could be a path, a URL or a hub's name."""
    for key, value in arguments.items():
        if not is_plain(value):
            raise InputError(f"{key} may hold only numbers and single words, not {value!r:.100}.")


def is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(is_plain(key) and is_plain(inner) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value))
    return value is None or isinstance(value, int | float)
