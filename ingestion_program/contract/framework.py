"""Decides which framework a submission runs on. Its code is parsed, never run."""

import ast
from collections.abc import Collection, Mapping

from ingestion_program.contract.entry_point import ENTRY_FILE, SubmissionError
from ingestion_program.contract.imports import ImportSearch, parse, top_level
from tasks_data.runtime.frameworks import Framework

_TENSORFLOW_PACKAGES = {"tensorflow", "keras", "tf_keras"}


def stated_framework(files: Mapping[str, bytes]) -> Framework | None:
    """The framework that `FRAMEWORK` in complexity.py names, or else that the code imports.

    None if it names none and imports none.
    """
    declaration = _declaration(parse(files[ENTRY_FILE]))
    if isinstance(declaration, ast.Constant) and declaration.value in list(Framework):
        return Framework(str(declaration.value))
    packages = set(map(top_level, ImportSearch(files).all))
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
