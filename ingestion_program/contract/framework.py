"""Decides which framework a submission runs on. Its code is parsed, never run."""

import ast
import warnings
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

from ingestion_program.contract.entry_point import ENTRY_FILE, SubmissionError
from ingestion_program.contract.limits import MB
from tasks_data.runtime.frameworks import Framework

MAX_PARSED_BYTES = 2 * MB
"""Of all the modules that are searched for imports. Parsing takes about a second a megabyte."""

_TENSORFLOW_PACKAGES = {"tensorflow", "keras", "tf_keras"}


def stated_framework(files: Mapping[str, bytes]) -> Framework | None:
    """The framework that `FRAMEWORK` in complexity.py names, or else that the code imports.

    None if it names none and imports none.
    """
    declaration = _declaration(_parse(files[ENTRY_FILE]))
    if isinstance(declaration, ast.Constant) and declaration.value in list(Framework):
        return Framework(str(declaration.value))
    packages = _imported_packages(files)
    if packages & _TENSORFLOW_PACKAGES:  # Any other `FRAMEWORK` is then a variable of its own.
        return Framework.TENSORFLOW
    if declaration:
        raise SubmissionError(
            f'{ENTRY_FILE} sets FRAMEWORK on line {declaration.lineno}. Write FRAMEWORK = "torch" '
            'or FRAMEWORK = "tensorflow", with just that text after the equals sign.'
        )
    return Framework.TORCH if "torch" in packages else None


def choose_framework(
    stated: Framework | None, requested: Framework | None, available: Collection[Framework]
) -> Framework:
    """The framework to run on: `stated`, else `requested`, else the first that is `available`.

    Raises if the first two conflict. The caller must check that the result is available.
    """
    if stated and requested and stated is not requested:
        raise SubmissionError(
            f"This submission is written for {stated.label}, so it cannot run on {requested.label}."
        )
    preferred = next((each for each in Framework if each in available), Framework.TENSORFLOW)
    return stated or requested or preferred


def _declaration(tree: ast.Module) -> ast.expr | None:
    """The value that is last assigned to `FRAMEWORK` at the top level."""
    for node in reversed(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(name, ast.Name) and name.id == "FRAMEWORK" for name in targets):
                return node.value
    return None


def _imported_packages(files: Mapping[str, bytes]) -> set[str]:
    """What complexity.py imports, itself or through the submission's other modules.

    A module is matched by the end of its path, since submissions extend `sys.path`. A copy of the
    kit is not searched: it imports both frameworks, and runs on either.
    """
    modules = defaultdict(list)
    for name in sorted(files):
        path = PurePosixPath(name)
        if path.suffix == ".py" and name != "__init__.py":
            imported = path.parent if path.stem == "__init__" else path.with_suffix("")
            for package in {"", imported.parent.name}:
                modules[package, imported.name].append(name)
    packages, waiting, seen, bytes_left = set(), deque([ENTRY_FILE]), set(), MAX_PARSED_BYTES
    while waiting:
        name = waiting.popleft()
        if name not in seen and len(files[name]) <= bytes_left:
            seen.add(name)
            bytes_left -= len(files[name])
            for module, names in _imports(_parse(files[name])):
                packages.add(module[0])
                if module[0] != "starting_kit":
                    pairs = (*pairwise(["", *module]), *((module[-1], each) for each in names))
                    waiting.extend(path for pair in pairs for path in modules.pop(pair, ()))
    return packages


def _imports(tree: ast.Module) -> Iterator[tuple[list[str], list[str]]]:
    """Each imported module's name in parts, and the names taken from it.

    The first part of a relative import is empty.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield module.split("."), [alias.name for alias in node.names]


def _parse(source: bytes) -> ast.Module:
    """The syntax tree, or an empty one if it does not compile. Running it reports the error."""
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(source)
    return ast.Module([], [])
