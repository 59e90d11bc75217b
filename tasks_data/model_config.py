"""A model's config.json. It can name only plain Keras 2 layers, so it can never run code."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from tasks_data.documents import parse_json, read_bytes

_SPATIAL = (
    "AveragePooling AvgPool Conv Convolution Cropping GlobalAveragePooling GlobalAvgPool "
    "GlobalMaxPool GlobalMaxPooling MaxPool MaxPooling SpatialDropout UpSampling ZeroPadding"
)
_OTHER = (
    "Activation ActivityRegularization AlphaDropout BatchNormalization Conv2DTranspose Dense "
    "DepthwiseConv2D Dropout ELU Embedding Flatten GaussianDropout GaussianNoise "
    "GroupNormalization LayerNormalization LeakyReLU PReLU Permute ReLU Rescaling Reshape "
    "SeparableConv1D SeparableConv2D Softmax"
)
ALLOWED_LAYERS = frozenset(
    [f"{name}{rank}D" for name in _SPATIAL.split() for rank in (1, 2, 3)] + _OTHER.split()
)


class Layer(BaseModel):
    model_config = ConfigDict(extra="allow")

    layer_name: str

    @field_validator("layer_name")
    @classmethod
    def _is_allowed(cls, name: str) -> str:
        if name not in ALLOWED_LAYERS:
            raise ValueError(f"the layer {name!r} is not allowed")
        return name

    @property
    def arguments(self) -> dict[str, Any]:
        return {key: _tidy(value) for key, value in (self.model_extra or {}).items()}


class Architecture(BaseModel):
    input_shape: list[PositiveInt] = Field(min_length=1)
    layers: list[Layer] = Field(alias="model_config", min_length=1)

    @field_validator("layers")
    @classmethod
    def _names_no_code(cls, layers: list[Layer]) -> list[Layer]:
        for layer in layers:
            for key, value in layer.arguments.items():
                if _names_code(value):
                    raise ValueError(f"{layer.layer_name}'s {key} names Python code")
        return layers


def read_architecture(path: Path) -> Architecture:
    return parse_json(read_bytes(path), Architecture, str(path))


def _tidy(value: Any) -> Any:
    """The 2020 files write whole numbers as floats, which Keras refuses for sizes."""
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _names_code(value: Any) -> bool:
    """Keras imports a nested object's `module`, and unmarshals a `__lambda__`."""
    if isinstance(value, dict):
        return "module" in value or any(map(_names_code, value.values()))
    if isinstance(value, list):
        return any(map(_names_code, value))
    return bool(value == "__lambda__")
