"""Reads JSON and YAML documents into pydantic models, with errors that name the key."""

import json
import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError

from tasks_data.base.errors import InputError, as_input_error, listing

T = TypeVar("T")

_MAX_PROBLEMS = 10
_MAX_YAML_VALUES = 100_000
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class _TextScalarLoader(yaml.SafeLoader):
    """Loads numbers and booleans as text, for pydantic to convert by the field's type.

    YAML 1.1 would read 010 as 8, and 12:30 as 750.
    """

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        f"tag:yaml.org,2002:{tag}": yaml.SafeLoader.construct_scalar
        for tag in ("bool", "float", "int")
    }


def read_bytes(path: Path) -> bytes:
    """The file's content. Raises InputError if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def parse_json(data: bytes, shape: type[T], source: str) -> T:
    """Parses JSON and validates it as the type `shape`. `source` names it in errors."""
    with as_input_error(f"{source} is not valid JSON"):
        document = json.loads(data, object_pairs_hook=_dict_of_unique_keys)
        json.dumps(document, ensure_ascii=False).encode()  # Raises on a lone surrogate.
    return validate(document, shape, source)


def read_yaml(path: Path, shape: type[T]) -> T:
    """Reads a YAML file and validates it as the type `shape`."""
    data = read_bytes(path)
    with as_input_error(f"{path} is not valid YAML"):
        try:
            _check_yaml_nodes(yaml.compose(data, yaml.SafeLoader))
            document = yaml.load(data, _TextScalarLoader)
        except yaml.YAMLError as error:
            reason = str(error).replace('in "<byte string>", ', "")
            if ":\N{NO-BREAK SPACE}".encode() in data:
                reason += "\nA colon in it is followed by a no-break space. Type a plain one."
            raise InputError(f"{path} is not valid YAML: {reason}") from error
    return validate(document, shape, str(path))


def beside(file: Path, path: str | os.PathLike[str]) -> Path:
    """Resolves a path written in `file` against that file's folder. Expands ~ as a shell does."""
    return file.parent / os.path.expanduser(path)  # noqa: PTH111


def _check_yaml_nodes(root: yaml.Node | None) -> None:
    """Rejects repeated keys and aliases that expand too far, both of which PyYAML accepts."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            _dict_of_unique_keys([(k.value, v) for k, v in node.value if isinstance(k.value, str)])
            nodes += chain.from_iterable(node.value)
        elif isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif node:
            node.value.encode()  # Raises on a lone surrogate, which an escape can produce.
        if len(nodes) > _MAX_YAML_VALUES:
            raise ValueError(f"with its aliases it has over {_MAX_YAML_VALUES:,} values")


def _dict_of_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ValueError(f"the key {listing(repeated)} is given twice")
    return mapping


def validate(document: object, shape: type[T], source: str) -> T:
    """Converts a document to the type `shape`, or raises InputError naming each bad key."""
    try:
        return cast(T, _adapter(shape).validate_python(document))
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()[:_MAX_PROBLEMS]]
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from error
    except RecursionError as error:
        raise InputError(f"{source} is nested too deeply.") from error


def _describe(problem: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    reason = {
        "extra_forbidden": "unknown key",
        "list_type": "expected a list, such as [a] or [a, b]",
        "missing": "this key is required",
        "model_type": "expected keys with values",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{key.removeprefix('.')}: {reason}" if key else reason
