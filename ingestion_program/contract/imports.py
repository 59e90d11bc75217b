"""Finds what a submission imports. Its code is parsed, never run."""

import ast
import warnings
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from ingestion_program.contract.entry_point import ENTRY_FILE
from ingestion_program.contract.limits import MB

MAX_PARSED_BYTES = 2 * MB
"""Of all the modules that are searched for imports. Parsing takes about a second a megabyte."""

_IMPORT_FUNCTIONS = {"import_module", "__import__"}
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_ALWAYS_CALLED = {"complexity", "__init__", "__call__"}


class Imports(NamedTuple):
    """`all` has every import, and `certain` those that a run cannot do without.

    A name is dotted, and `from a import b` gives `a.b`. That of a relative import begins with a
    dot.
    """

    all: set[str]
    certain: set[str]


def find_imports(files: Mapping[str, bytes]) -> Imports:
    search = ImportSearch(files)
    return Imports(search.all, search.certain())


class ImportSearch:
    """What complexity.py imports, itself or through the other modules among `files`.

    A module is matched by the end of its path, since submissions extend `sys.path`. A copy of the
    kit is not searched: it imports both frameworks, and runs on either.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._trees: dict[str, ast.Module] = {}
        self.all: set[str] = set()
        """Every import, whether or not a run would reach it."""
        modules = self._modules()
        waiting, bytes_left = deque([ENTRY_FILE]), MAX_PARSED_BYTES
        while waiting:
            name = waiting.popleft()
            if name not in self._trees and len(files[name]) <= bytes_left:
                bytes_left -= len(files[name])
                self._trees[name] = parse(files[name])
                for node in ast.walk(self._trees[name]):
                    for imported in _imported_by(node):
                        self.all.add(imported)
                        waiting.extend(_take_modules(modules, imported))

    def certain(self) -> set[str]:
        """The imports that a run cannot do without.

        The others are in a condition, in a `try` that forgives them, or in a function that no
        such code names.
        """
        modules, found, called = self._modules(), set(), set(_ALWAYS_CALLED)
        uncalled: dict[str, list[ast.stmt]] = defaultdict(list)
        waiting: list[ast.AST] = [self._trees.get(ENTRY_FILE, parse(b""))]
        while waiting:
            node = waiting.pop()
            for imported in _imported_by(node):
                found.add(imported)
                reached = _take_modules(modules, imported)
                waiting += (self._trees[name] for name in reached if name in self._trees)
            if name := _name_of(node):
                called.add(name)
                waiting += uncalled.pop(name, ())
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                (waiting if node.name in called else uncalled[node.name]).extend(node.body)
            else:
                waiting += _unconditional_children(node)
        return found

    def _modules(self) -> dict[tuple[str, str], list[str]]:
        """The Python files, by their package's name, or none, and their own."""
        modules = defaultdict(list)
        for name in sorted(self._files):
            path = PurePosixPath(name)
            if path.suffix == ".py" and name != "__init__.py":
                imported = path.parent if path.stem == "__init__" else path.with_suffix("")
                for package in {"", imported.parent.name}:
                    modules[package, imported.name].append(name)
        return modules


def top_level(imported: str) -> str:
    return imported.partition(".")[0]


def parse(source: bytes) -> ast.Module:
    """The syntax tree, or an empty one if it does not compile. Running it reports the error."""
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(source)
    return ast.Module([], [])


def _take_modules(modules: dict[tuple[str, str], list[str]], imported: str) -> list[str]:
    """Removes and returns the files that this import may load."""
    if top_level(imported) == "starting_kit":
        return []
    return [name for pair in pairwise(["", *imported.split(".")]) for name in modules.pop(pair, ())]


def _imported_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            yield from (f"{'.' * level}{module or ''}.{alias.name}" for alias in names)
        case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
            if _name_of(function) in _IMPORT_FUNCTIONS:
                yield name


def _name_of(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.alias(name=name, asname=str()):
            return name
    return None


def _unconditional_children(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test) | ast.Match(subject=test):
            return [test]
        case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody):
            forgives = any(not each.type or _names_import_error(each.type) for each in handlers)
            return [*finalbody] if forgives else [*body, *orelse, *finalbody]
        case ast.With(items=items) if any(map(_names_import_error, items)):
            return []
    return list(ast.iter_child_nodes(node))


def _names_import_error(node: ast.AST) -> bool:
    return any(_name_of(each) in _IMPORT_ERRORS for each in ast.walk(node))
