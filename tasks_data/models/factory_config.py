"""The config.json of a model that a PyTorch function builds. Reading it runs no code."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt, field_validator

from tasks_data.base.errors import listing, require_file
from tasks_data.models.model_config import Architecture
from tasks_data.readers.documents import read_json, validate

BUILT_IN_FACTORIES = {
    "timm": "timm",
    "transformers": "transformers",
    "transformer": "torch",
    "gcn": "torch_geometric",
    "gin": "torch_geometric",
}
"""Each module of `tasks_data.torch.factories`, with the library that it needs."""


class Head(BaseModel):
    """How a model that does not itself return logits is made to.

    `drop` names a last softmax or sigmoid layer to remove, and `select` the member of a tuple or
    dict that holds the logits. With `binary`, the one logit is class 1's, and class 0's is 0.
    """

    model_config = ConfigDict(extra="forbid")

    drop: str | None = None
    select: int | str | None = None
    binary: bool = False


class FactoryConfig(BaseModel):
    """The model is `factory(**arguments)`.

    `factory` is a built-in one, or "FILE.py:FUNCTION" for a file in the model's code folder.
    """

    model_config = ConfigDict(extra="forbid")

    framework: Literal["torch"] = "torch"
    factory: str
    arguments: dict[str, JsonValue] = {}
    input_shape: list[PositiveInt] = Field(min_length=1)
    input_dtype: Literal["float32", "int32"] = "float32"
    head: Head | None = None

    @field_validator("factory")
    @classmethod
    def _require_known_form(cls, factory: str) -> str:
        is_function = re.fullmatch(r"([\w-]+/)*[\w-]+\.py:[^\W\d]\w*", factory)
        if not is_function and factory not in BUILT_IN_FACTORIES:
            raise ValueError(
                f"expected FILE.py:FUNCTION or one of {listing(BUILT_IN_FACTORIES)}, "
                f"not {factory[:100]!r}"
            )
        return factory

    @property
    def code_file(self) -> str | None:
        """The factory's file in the code folder, or None for a built-in factory."""
        return None if self.factory in BUILT_IN_FACTORIES else self.factory.partition(":")[0]


def read_config(path: Path) -> Architecture | FactoryConfig:
    """A model's config.json, of either kind."""
    require_file(path)
    document = read_json(path, dict[str, Any])
    if "model_config" not in document and document.keys() & {"factory", "framework"}:
        return validate(document, FactoryConfig, str(path))
    return validate(document, Architecture, str(path))
