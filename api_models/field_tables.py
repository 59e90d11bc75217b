"""Writes the models' field tables into a Markdown page.

    python -m api_models.field_tables docs/api.md

A table lies between the lines `<!-- fields of MODEL -->` and `<!-- end -->`.
"""

import re
import sys
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from api_models.accounts import Quota
from api_models.leaderboards import Entry, Leaderboard
from api_models.submissions import Submission

_MODELS: dict[str, type[BaseModel]] = {
    model.__name__: model for model in (Entry, Leaderboard, Quota, Submission)
}
_TABLE = re.compile(r"(<!-- fields of (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)


def with_current_tables(page: str) -> str:
    """The page, with each marked table generated anew."""
    return _TABLE.sub(lambda match: match[1] + _table(_MODELS[match[2]]), page)


def _table(model: type[BaseModel]) -> str:
    lines = ["| Field | Meaning |", "|---|---|"]
    for name, field in model.model_fields.items():
        if not field.description:
            raise ValueError(f"{model.__name__}.{name} needs a docstring.")
        meaning = " ".join([*field.description.split(), *_type_notes(field.annotation)])
        lines.append(f"| `{name}` | {meaning} |")
    return "\n".join(["", *lines, "", ""])


def _type_notes(annotation: Any) -> Iterator[str]:
    """Sentences that list a field's possible values, or the fields of an object inside it."""
    if get_origin(annotation) is Literal:
        yield f"Values: {_code_list(get_args(annotation))}."
    elif arguments := get_args(annotation):
        for argument in arguments:
            yield from _type_notes(argument)
    elif issubclass(annotation, Enum):
        yield f"Values: {_code_list(member.value for member in annotation)}."
    elif issubclass(annotation, BaseModel) and annotation not in _MODELS.values():
        yield f"Fields: {_code_list(annotation.model_fields)}."


def _code_list(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_current_tables(path.read_text("utf-8")), "utf-8")
