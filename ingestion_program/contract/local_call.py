"""What a local command may add to a call of `complexity`. A site adds none of it."""

import ast
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from ingestion_program.contract.limits import MB

MAX_NAMED_VALUES = 256
MAX_NAME_BYTES = 100
MAX_IMPORTED_BYTES = 20_000
MAX_KEPT_FILES = 1000
MAX_KEPT_BYTES = 256 * MB
MAX_KEPT_DEPTH = 8
WORKING_FOLDER = "work"
"""The folder in the scratch space whose files are kept."""


class LocalCall(BaseModel):
    """A measure's setting. With it, `complexity` may also return a dict of named values.

    `parameters` are keyword arguments: each a name, and a text for `parse_value`. `seed` replaces
    the runner's, and is passed to a function that has a parameter of that name.
    """

    model_config = ConfigDict(frozen=True)

    parameters: tuple[tuple[str, str], ...] = ()
    seed: int | None = None


class LocalRequest(BaseModel):
    """The file in the slot folder by which a local command asks for such a call."""

    call: LocalCall
    keeps_files: bool


def parse_value(text: str) -> object:
    """A number, inf included, or a Python literal. Raises ValueError or SyntaxError."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return ast.literal_eval(text)


def is_value_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES


def is_keepable(path: str) -> bool:
    """Whether a file of this relative path may be kept: it is visible, and stays in its folder."""
    parts = path.split("/")
    return (
        path.isprintable()
        and len(parts) <= MAX_KEPT_DEPTH
        and all(0 < len(part.encode()) <= 255 and not part.startswith(".") for part in parts)
    )


def _require_value_name(name: str) -> str:
    if not is_value_name(name):
        raise ValueError("not a value's name")
    return name


ValueName = Annotated[str, AfterValidator(_require_value_name)]
