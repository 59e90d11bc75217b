"""A hash of a submission's code that ignores comments, docstrings, layout and the files' names."""

import ast
import hashlib
import warnings
from collections.abc import Iterable, Mapping

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.parser_process import parse_within_limits


class _DropLoneStrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


def fingerprint(files: Mapping[str, bytes]) -> str:
    """It covers the .py files. Code that is too costly to parse is compared byte for byte."""
    sources = [content for name, content in files.items() if name.endswith(".py")]
    try:
        return parse_within_limits(_hash_without_layout, sources, sum(map(len, sources)))
    except SubmissionError:
        return _hash(sources)


def _hash_without_layout(sources: list[bytes]) -> str:
    return _hash(map(_without_layout, sources))


def _without_layout(source: bytes) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.unparse(_DropLoneStrings().visit(ast.parse(source))).encode(errors="replace")
    except (RecursionError, SyntaxError, ValueError):
        return source


def _hash(sources: Iterable[bytes]) -> str:
    digests = sorted(hashlib.sha256(source).digest() for source in sources if source)
    return hashlib.sha256(b"".join(digests)).hexdigest()
