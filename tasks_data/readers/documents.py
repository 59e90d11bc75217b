"""Reads JSON and YAML documents into pydantic models, with errors that name the key."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError
from yaml.reader import ReaderError

from tasks_data.base.errors import InputError, as_input_error, listing

T = TypeVar("T")

Key = Sequence[str | int]
"""The keys and indices that lead to a value."""

MAX_DOCUMENT_BYTES = 100_000_000
_MAX_PROBLEMS = 10
_MAX_YAML_VALUES = 100_000
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class _TextScalarLoader(yaml.SafeLoader):
    """Loads numbers, booleans and times as text, for pydantic to convert by the field's type.

    YAML 1.1 would read 010 as 8, 12:30 as 750, and the title 2027-01-10 as a date.
    """

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        f"tag:yaml.org,2002:{tag}": yaml.SafeLoader.construct_scalar
        for tag in ("bool", "float", "int", "timestamp")
    }


def read_bytes(path: Path) -> bytes:
    """The file's content. Raises InputError if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def read_document(path: Path) -> bytes:
    """As `read_bytes`, for a file that takes many times its size once parsed."""
    if path.is_file() and path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is larger than {MAX_DOCUMENT_BYTES / 1e6:.0f} MB.")
    return read_bytes(path)


def read_json(path: Path, shape: type[T]) -> T:
    return parse_json(read_document(path), shape, str(path))


def parse_json(data: bytes, shape: type[T], source: str) -> T:
    """Parses JSON and validates it as the type `shape`. `source` names it in errors."""
    with as_input_error(f"{source} is not valid JSON"):
        document = json.loads(data, object_pairs_hook=_dict_of_unique_keys)
        json.dumps(document, ensure_ascii=False).encode()  # Raises on a lone surrogate.
    return validate(document, shape, source)


def read_yaml(path: Path, shape: type[T], *, unique_keys: bool = True) -> T:
    """Reads a YAML file and validates it as the type `shape`. Errors name the line.

    Without `unique_keys`, a repeated key has its last value, as other programs read it.
    """
    data = read_document(path)
    with as_input_error(f"{path} is not valid YAML"):
        try:
            _check_yaml_nodes(root := yaml.compose(data, yaml.SafeLoader), unique_keys)
            document = yaml.load(data, _TextScalarLoader)
        except ReaderError as error:
            raise InputError(f"{path} is not plain UTF-8 text. Save it as UTF-8.") from error
        except yaml.YAMLError as error:
            reason = str(error).replace('in "<byte string>", ', "")
            if ":\N{NO-BREAK SPACE}".encode() in data:
                reason += "\nA colon in it is followed by a no-break space. Type a plain one."
            raise InputError(f"{path} is not valid YAML: {reason}") from error
    return validate(document, shape, str(path), partial(_line_of, root))


def parse_yaml_time(value: object) -> object:
    """Text in one of YAML's forms of a time, such as 2027-1-10 9:00:00 +2, as a datetime.

    Any other value is returned as it is. Raises ValueError for a time that does not exist.
    """
    if not (isinstance(value, str) and yaml.SafeLoader.timestamp_regexp.match(value)):
        return value
    try:
        return yaml.safe_load(value)
    except ValueError as error:
        raise ValueError(f"There is no time {value}: {error}.") from None


def beside(file: Path, path: str | os.PathLike[str]) -> Path:
    """Resolves a path written in `file` against that file's folder. Expands ~ as a shell does."""
    return file.parent / os.path.expanduser(path)  # noqa: PTH111


def _line_of(node: yaml.Node | None, key: Key) -> int | None:
    """The line of a key, or of the nearest one above it that the document has."""
    line = None
    for part in key:
        entries: dict[object, tuple[yaml.Node, yaml.Node]] = {}
        if isinstance(node, yaml.MappingNode):
            entries = {name.value: (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            entries = {index: (item, item) for index, item in enumerate(node.value)}
        if part not in entries:
            break
        start, node = entries[part]
        line = start.start_mark.line + 1
    return line


def _check_yaml_nodes(root: yaml.Node | None, unique_keys: bool) -> None:
    """Rejects repeated keys and aliases that expand too far, both of which PyYAML accepts."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            if unique_keys:
                _require_unique_keys([key for key, _ in node.value if isinstance(key.value, str)])
            nodes += chain.from_iterable(node.value)
        elif isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif node:
            node.value.encode()  # Raises on a lone surrogate, which an escape can produce.
        if len(nodes) > _MAX_YAML_VALUES:
            raise ValueError(f"with its aliases it has over {_MAX_YAML_VALUES:,} values")


def _require_unique_keys(keys: Sequence[yaml.Node]) -> None:
    firsts: dict[str, yaml.Node] = {}
    for key in keys:
        if key.value in firsts:
            first, second = (each.start_mark.line + 1 for each in (firsts[key.value], key))
            raise ValueError(f"the key {key.value} is given twice, on lines {first} and {second}")
        firsts[key.value] = key


def _dict_of_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise ValueError(f"the key {listing(repeated)} is given twice")
    return mapping


def validate(
    document: object,
    shape: type[T],
    source: str,
    line_of: Callable[[Key], int | None] = lambda _: None,
) -> T:
    """Converts a document to the type `shape`, or raises InputError naming each bad key."""
    try:
        return cast(T, _adapter(shape).validate_python(document))
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:_MAX_PROBLEMS]:
            line = line_of(problem["loc"])
            problems.append(f"{source}{f', line {line}' if line else ''}: {_describe(problem)}")
        raise InputError("\n".join(problems)) from error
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
