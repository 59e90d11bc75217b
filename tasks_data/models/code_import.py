"""Imports a model's code, and so runs it. The caller must be a sandbox, or trust the code.

The files become modules of a private package, named after their content. Their own import
statements find each other there, so they clash with no other task's or submission's modules.
"""

import builtins
import hashlib
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from tasks_data.base.errors import TaskError
from tasks_data.storage.code import Code, pack_code


def import_factory(code: Code, factory: str, folder: Path) -> Callable[..., Any]:
    """The function that "FILE.py:FUNCTION" names. Tracebacks show the files as in `folder`."""
    file, _, name = factory.partition(":")
    if file not in code:
        raise TaskError(f"The model's code has no file {file}.")
    package = f"_task_code_{code_digest(code)[:16]}"
    if package not in sys.modules:
        sys.meta_path.insert(0, _Importer(package, code, folder))
    path = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    function = getattr(importlib.import_module(f"{package}.{path}"), name, None)
    if not callable(function):
        raise TaskError(f"{file} defines no function {name}.")
    return function


def code_digest(code: Code) -> str:
    """A SHA-256 of the files' names and contents."""
    return hashlib.sha256(pack_code(code)).hexdigest()


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Serves one package from memory, so it writes no bytecode and outlives the files."""

    def __init__(self, package: str, code: Code, folder: Path) -> None:
        self._package = package
        self._contents = {str(folder / name): content for name, content in code.items()}
        self._files: dict[str, str] = {}
        self._packages = {package}
        # As in Python, a package wins over a module of the same name.
        for name in sorted(code, key=lambda name: name.endswith("__init__.py")):
            parts = [package, *name.removesuffix(".py").split("/")]
            self._packages.update(".".join(parts[:end]) for end in range(1, len(parts)))
            self._files[".".join(parts).removesuffix(".__init__")] = str(folder / name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._files:
            return spec_from_loader(name, self)
        return ModuleSpec(name, None, is_package=True) if name in self._packages else None

    def get_filename(self, name: str) -> str:
        return self._files[name]

    def get_data(self, path: str) -> bytes:
        return self._contents[path]

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = f"{self._package}.{name.partition('.')[0]}"
        if level or (top not in self._files and top not in self._packages):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[top]
