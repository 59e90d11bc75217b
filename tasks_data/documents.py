"""Reads JSON and YAML documents into pydantic models, with errors that name the key."""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError

from tasks_data.errors import InputError, listing

T = TypeVar("T")

_MOST_PROBLEMS = 10
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def parse_json(data: bytes, shape: type[T], source: str) -> T:
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from error
    return _validate(document, shape, source)


def read_yaml(path: Path, shape: type[T]) -> T:
    data = read_bytes(path)
    try:
        document = yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).replace('in "<byte string>", ', "")
        if ":\N{NO-BREAK SPACE}".encode() in data:
            reason += "\nA colon in it is followed by a no-break space. Type a plain one."
        raise InputError(f"{path} is not valid YAML: {reason}") from error
    return _validate(document, shape, str(path))


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        _without_repeats([(str(key.value), None) for key, _ in node.value])
        return node


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ValueError(f"the key {listing(repeated)} is given twice")
    return mapping


def _validate(document: object, shape: type[T], source: str) -> T:
    try:
        return cast(T, _adapter(shape).validate_python(document))
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()[:_MOST_PROBLEMS]]
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from error


def _describe(problem: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    reason = {
        "extra_forbidden": "unknown key",
        "missing": "this key is required",
        "model_type": "expected keys with values",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{key.removeprefix('.')}: {reason}" if key else reason
