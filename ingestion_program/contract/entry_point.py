"""Checks, without running it, that complexity.py compiles and defines `complexity`."""

import ast
import symtable
import warnings

from ingestion_program.contract.limits import MB
from tasks_data.base.errors import InputError, listing

ENTRY_FILE = "complexity.py"
MAX_ENTRY_BYTES = 1 * MB


class SubmissionError(InputError):
    """The upload cannot be run."""


def check_entry_point(source: bytes) -> None:
    """Raises `SubmissionError` with the cause if `source` cannot be a complexity.py."""
    if len(source) > MAX_ENTRY_BYTES:
        raise SubmissionError(
            f"{ENTRY_FILE} is larger than {MAX_ENTRY_BYTES // MB} MB. Put data in files beside it."
        )
    if b"\0" in source:
        raise SubmissionError(f"{ENTRY_FILE} holds null bytes, as UTF-16 does. Save it as UTF-8.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, ENTRY_FILE)
            compile(tree, ENTRY_FILE, "exec", dont_inherit=True)
            table = symtable.symtable(source, ENTRY_FILE, "exec")  # type: ignore[arg-type]
    except SyntaxError as error:
        line = f" on line {error.lineno}" if error.lineno else ""
        raise SubmissionError(f"{ENTRY_FILE} has a syntax error{line}: {error.msg}.") from error
    except UnicodeDecodeError as error:
        raise SubmissionError(f"{ENTRY_FILE} is not UTF-8 text. Save it as UTF-8.") from error
    except (RecursionError, MemoryError) as error:
        raise SubmissionError(f"{ENTRY_FILE} is nested too deeply for Python.") from error
    defined = [symbol.get_name() for symbol in table.get_symbols() if _is_bound(symbol)]
    if "complexity" not in defined and not _has_star_import(tree):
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


def _is_bound(symbol: symtable.Symbol) -> bool:
    return symbol.is_assigned() or symbol.is_imported() or symbol.is_declared_global()


def _has_star_import(tree: ast.Module) -> bool:
    """`from ours import *` may bring the function along, which only a run can tell."""
    return any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
