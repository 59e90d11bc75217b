"""Checks, without running it, that complexity.py compiles and defines `complexity`."""

import ast
import symtable
import warnings

from ingestion_program.contract.limits import MB
from tasks_data.base.errors import InputError, listing

ENTRY_FILE = "complexity.py"
MAX_ENTRY_BYTES = 1 * MB
_STATEMENTS_AT_ONCE = 200  # The compiler compares each function with all others that look alike.


class SubmissionError(InputError):
    """The upload cannot be run."""


def require_entry_size(size: int) -> None:
    if size > MAX_ENTRY_BYTES:
        raise SubmissionError(
            f"{ENTRY_FILE} is larger than {MAX_ENTRY_BYTES // MB} MB. Put data in files beside it."
        )


def check_entry_point(source: bytes) -> None:
    """Raises `SubmissionError` with the cause if `source` cannot be a complexity.py."""
    if b"\0" in source:
        raise SubmissionError(f"{ENTRY_FILE} holds null bytes, as UTF-16 does. Save it as UTF-8.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, ENTRY_FILE)
            for start in range(0, len(tree.body), _STATEMENTS_AT_ONCE):
                part = ast.Module(tree.body[start : start + _STATEMENTS_AT_ONCE], [])
                compile(part, ENTRY_FILE, "exec", dont_inherit=True)
            table = symtable.symtable(source, ENTRY_FILE, "exec")  # type: ignore[arg-type]
    except SyntaxError as error:
        line = f" on line {error.lineno}" if error.lineno else ""
        raise SubmissionError(f"{ENTRY_FILE} has a syntax error{line}: {error.msg}.") from error
    except UnicodeDecodeError as error:
        raise SubmissionError(f"{ENTRY_FILE} is not UTF-8 text. Save it as UTF-8.") from error
    except (RecursionError, MemoryError) as error:
        raise SubmissionError(f"{ENTRY_FILE} is nested too deeply, or too large.") from error
    names = table.get_identifiers()
    # Each lookup goes through all the functions, so the other names are looked up only if needed.
    if not (("complexity" in names and _is_bound(table, "complexity")) or _has_star_import(tree)):
        defined = [name for name in names if _is_bound(table, name)]
        raise SubmissionError(
            f"{ENTRY_FILE} must define complexity(model, dataset). It defines {listing(defined)}."
        )


def keyword_parameters(source: bytes) -> list[str] | None:
    """What `complexity` takes after the model and the dataset, or None if only a run can tell."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source, ENTRY_FILE)
    nodes = list(ast.walk(tree))
    found = [n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == "complexity"]
    is_rebound = any(
        isinstance(n, ast.Name) and n.id == "complexity" and isinstance(n.ctx, ast.Store)
        for n in nodes
    )
    if len(found) != 1 or found[0] not in tree.body or is_rebound:
        return None
    arguments = found[0].args
    if found[0].decorator_list or arguments.kwarg:
        return None
    named = [*arguments.args[max(2 - len(arguments.posonlyargs), 0) :], *arguments.kwonlyargs]
    return [each.arg for each in named if each.arg != "program_dir"]


def _is_bound(table: symtable.SymbolTable, name: str) -> bool:
    symbol = table.lookup(name)
    return symbol.is_assigned() or symbol.is_imported() or symbol.is_declared_global()


def _has_star_import(tree: ast.Module) -> bool:
    """`from ours import *` may bring the function along, which only a run can tell."""
    return any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
