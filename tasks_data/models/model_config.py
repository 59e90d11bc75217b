"""A model's config.json. It can name only plain Keras 2 layers, so it can never run code.

A layer takes the output of the one before it, as in 2020, unless its `inputs` name earlier layers.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from tasks_data.base.errors import listing, require_file
from tasks_data.models.keras_names import (
    ALLOWED_LAYERS,
    ATTENTION_LAYERS,
    MERGING_LAYERS,
    find_disallowed_name,
)
from tasks_data.readers.documents import read_json

INPUT = "input"
"""In a layer's `inputs`, the model's own input."""


class Layer(BaseModel):
    """One entry of `model_config`. Its other keys are the arguments of the Keras layer."""

    model_config = ConfigDict(extra="allow")

    layer_name: str
    inputs: list[str] | None = Field(None, min_length=1)

    @field_validator("layer_name")
    @classmethod
    def _require_allowed(cls, name: str) -> str:
        if name not in ALLOWED_LAYERS:
            raise ValueError(f"the layer {name!r} is not allowed")
        return name

    @model_validator(mode="after")
    def _check_input_count(self) -> Self:
        kind, count = self.layer_name, len(self.inputs) if self.inputs else 1
        if kind in MERGING_LAYERS:
            fits, needed = count > 1, "several inputs"
        elif kind in ATTENTION_LAYERS:
            fits, needed = count in (2, 3), "the inputs query, value and perhaps key"
        elif kind == "Operator":
            fits, needed = count <= 2, "one or two inputs"
        else:
            fits, needed = count == 1, "one input"
        if not fits:
            raise ValueError(f"{kind} takes {needed}")
        return self

    @model_validator(mode="after")
    def _require_statistics(self) -> Self:
        """Keras would keep them as weights, and not notice when those are assigned."""
        if self.layer_name == "Normalization" and (self.model_extra or {}).get("mean") is None:
            raise ValueError("Normalization needs its mean and variance as arguments")
        return self

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            key: _whole_floats_to_ints(value) for key, value in (self.model_extra or {}).items()
        }


class Architecture(BaseModel):
    """The validated content of a config.json."""

    input_shape: list[PositiveInt] = Field(min_length=1)
    input_dtype: Literal["float32", "int32"] = "float32"
    layers: list[Layer] = Field(alias="model_config", min_length=1)

    @field_validator("layers")
    @classmethod
    def _reject_code(cls, layers: list[Layer]) -> list[Layer]:
        for layer in layers:
            for key, value in layer.arguments.items():
                if name := find_disallowed_name(key, value):
                    raise ValueError(
                        f"{layer.layer_name}'s {key} names Python code ({name}), "
                        "where only what is built into Keras is allowed"
                    )
        return layers

    @model_validator(mode="after")
    def _reject_unused_layers(self) -> Self:
        used = {source for sources in self.sources() for source in sources}
        if unused := [index - 1 for index in range(len(self.layers)) if index not in used]:
            places = (f"model_config[{index}]" if index >= 0 else "the input" for index in unused)
            raise ValueError(f"no later layer takes the output of {listing(places)}")
        return self

    @property
    def is_graph(self) -> bool:
        return any(layer.inputs for layer in self.layers)

    def sources(self) -> list[list[int]]:
        """For each layer, where its inputs come from: 0 is the model's input, and n layer n - 1."""
        if not self.is_graph:
            return [[index] for index in range(len(self.layers))]
        named, sources = {INPUT: 0}, []
        for index, layer in enumerate(self.layers):
            if unknown := [repr(name) for name in layer.inputs or () if name not in named]:
                raise ValueError(
                    f"model_config[{index}].inputs: no earlier layer is named {listing(unknown)}"
                )
            sources.append([named[name] for name in layer.inputs] if layer.inputs else [index])
            name = layer.arguments.get("name")
            if name is not None and named.setdefault(str(name), index + 1) != index + 1:
                raise ValueError(f"model_config[{index}].name: {name!r} is taken")
        return sources


def read_architecture(path: Path) -> Architecture:
    require_file(path)
    return read_json(path, Architecture)


def _whole_floats_to_ints(value: Any) -> Any:
    """Turns 3.0 into 3. The 2020 files write sizes as floats, which Keras rejects."""
    if isinstance(value, list):
        return [_whole_floats_to_ints(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
