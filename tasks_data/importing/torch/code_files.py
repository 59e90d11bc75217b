"""Collects a factory's file and the modules beside it that it imports, without running them."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.readers.documents import read_bytes

SANDBOX_PACKAGES = (
    *("torch", "torchvision", "timm", "transformers", "torch_geometric", "safetensors"),
    *("numpy", "scipy", "sklearn", "pandas", "matplotlib", "PIL", "tqdm", "networkx", "ot", "h5py"),
)
"""What a site's PyTorch sandbox has, beside the standard library."""

_AVAILABLE = {*SANDBOX_PACKAGES, *sys.stdlib_module_names, "typing_extensions"}
_NEVER_TRUE = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception"}


def collect_code(file: Path) -> tuple[str, dict[str, bytes]]:
    """Returns the name of `file` in the code's folder, and the content of each file by its name.

    A file in a package keeps its path from the package's top, if its imports need that.
    Raises InputError if a file imports a package that a site lacks.
    """
    roots = [file.parent]
    while (roots[-1] / "__init__.py").is_file() and roots[-1] != roots[-1].parent:
        roots.append(roots[-1].parent)
    for root in roots:
        code, problems = _follow_imports(file, root)
        if not problems:
            return file.relative_to(root).as_posix(), code
    raise InputError(
        f"{listing(problems, 3)}, which a site's sandbox does not have. It has Python's own "
        f"modules and {', '.join(SANDBOX_PACKAGES)}. Move the model's definition to a file that "
        "needs only those, or copy a pure-Python package beside it."
    )


def _follow_imports(file: Path, root: Path) -> tuple[dict[str, bytes], list[str]]:
    code: dict[str, bytes] = {}
    problems = []
    files = [file, *_module_files(root, list(file.parent.relative_to(root).parts))]
    for path in files:
        if (name := path.relative_to(root).as_posix()) in code:
            continue
        code[name] = read_bytes(path)
        with as_input_error(f"{path} is not valid Python"):
            tree = ast.parse(code[name], path.name)
        for node, is_optional in _imports(tree, False):
            for module, needed in _modules(node, name.split("/")[:-1]):
                found = _module_files(root, module)
                files += found
                if not (found or is_optional or needed in _AVAILABLE or _is_folder(root, module)):
                    problems.append(f"{name}, line {node.lineno} imports {needed}")
    return code, list(dict.fromkeys(problems))


def _imports(node: ast.AST, is_optional: bool) -> Iterator[tuple[ast.stmt, bool]]:
    """The import statements that can run in an imported module, and whether each may fail."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node, is_optional
    elif isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_TRUE:
        for statement in node.orelse:
            yield from _imports(statement, is_optional)
    else:
        guarded = node.body if isinstance(node, ast.Try) and _catches_import_error(node) else []
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, is_optional or child in guarded)


def _catches_import_error(node: ast.Try) -> bool:
    return any(
        handler.type is None
        or any(getattr(part, "id", "") in _IMPORT_ERRORS for part in ast.walk(handler.type))
        for handler in node.handlers
    )


def _modules(node: ast.stmt, package: list[str]) -> Iterator[tuple[list[str], str]]:
    """The path of each module that the statement may import, and the name that it starts from."""
    if isinstance(node, ast.Import):
        yield from ((alias.name.split("."), alias.name.split(".")[0]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parts = node.module.split(".") if node.module else []
        if node.level > len(package) + 1:
            yield [], "." * node.level + ".".join(parts)
            return
        start = package[: len(package) + 1 - node.level] if node.level else []
        for alias in node.names:
            yield [*start, *parts, alias.name], "." * node.level + (parts or [alias.name])[0]


def _module_files(root: Path, module: list[str]) -> list[Path]:
    """The files under `root` that Python runs to import a module, or a name in one."""
    files, folder = [], root
    for part in module:
        if (folder / part / "__init__.py").is_file():
            files.append(folder / part / "__init__.py")
        elif (folder / f"{part}.py").is_file():
            return [*files, folder / f"{part}.py"]
        elif folder == root and part in _AVAILABLE:  # A plain folder hides no installed package.
            break
        folder /= part
    return files


def _is_folder(root: Path, module: list[str]) -> bool:
    return bool(module) and any(root.joinpath(*module).glob("*.py"))
