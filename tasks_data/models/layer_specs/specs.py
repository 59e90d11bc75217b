"""Checks a whole architecture, and gives every layer its shapes, weights and place."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from pydantic import ValidationError

from tasks_data.base.errors import TaskError, printable
from tasks_data.models.layer_specs.base import Arguments, Obstacle, Shape, Weights
from tasks_data.models.layer_specs.kinds import ARGUMENT_TYPES, full_name
from tasks_data.models.layer_specs.masks import Mask, MaskSource, next_mask, used_masks
from tasks_data.models.layer_specs.order import keras_order
from tasks_data.models.model_config import Architecture, Layer

_MAX_AXES = 8
_MAX_VALUES = 2**40
_MAX_QUOTE_LENGTH = 60


class UnsupportedArchitecture(TaskError):
    """PyTorch cannot match the architecture. Each obstacle is a sentence."""

    def __init__(self, *obstacles: str) -> None:
        super().__init__(*obstacles)
        self.obstacles = list(obstacles)

    def __str__(self) -> str:
        return "\n".join(self.obstacles)


@dataclass(frozen=True)
class LayerSpec:
    """One entry of `model_config`. A position is 0 for the model's input, and n for layer n - 1."""

    index: int
    """Its place in `model_config`."""
    arguments: Arguments
    sources: tuple[int, ...]
    """The positions of its inputs."""
    masks: tuple[tuple[int, MaskSource], ...]
    """The masks that it uses, each as the index of an input and a source of that one's mask."""
    input_shapes: tuple[Shape, ...]
    takes_integers: bool
    output_shape: Shape
    weights: Weights

    @property
    def kind(self) -> str:
        """The name of Keras's class."""
        return full_name(self.arguments.kind)

    @property
    def mask_sources(self) -> tuple[int, ...]:
        """The positions of the tensors whose padding it leaves out."""
        return tuple(source.position for _, source in self.masks)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class _Value(NamedTuple):
    shape: Shape
    is_integer: bool
    mask: Mask | None


def layer_specs(architecture: Architecture) -> list[LayerSpec]:
    """The layers in the order of Keras's `model.layers`. Raises UnsupportedArchitecture."""
    specs, obstacles, all_sources = [], [], architecture.sources()
    values: dict[int, _Value] = {}
    try:
        shape = _checked(tuple(architecture.input_shape), "input")
        values[0] = _Value(shape, architecture.input_dtype == "int32", None)
    except Obstacle as obstacle:
        obstacles.append(f"input_shape: {obstacle}.")
    for index, (layer, sources) in enumerate(zip(architecture.layers, all_sources, strict=True)):
        arguments, reasons = _typed_arguments(layer)
        # After an obstacle the shapes are unknown, and only arguments can be checked.
        if arguments is not None and all(source in values for source in sources):
            try:
                spec, values[index + 1] = _apply(index, arguments, sources, values)
                specs.append(spec)
            except Obstacle as obstacle:
                reasons = [str(obstacle)]
        obstacles += [f"model_config[{index}] ({layer.layer_name}): {r}." for r in reasons]
    if obstacles:
        raise UnsupportedArchitecture(*obstacles)
    return _reordered(specs, keras_order(all_sources))


def _typed_arguments(layer: Layer) -> tuple[Arguments | None, list[str]]:
    given = layer.arguments | {"layer_name": layer.layer_name}
    try:
        return ARGUMENT_TYPES[layer.layer_name].model_validate(given), []
    except ValidationError as error:
        # An error without a place is a key that is not valid Unicode.
        keys = dict.fromkeys(str(e["loc"][0]) if e["loc"] else None for e in error.errors())
        return None, [_reason(key, given) for key in keys]


def _reason(key: str | None, given: dict[str, Any]) -> str:
    if key is None:
        return "PyTorch cannot match its arguments"
    if key not in given:
        return f"it lacks the argument {key}"
    return f"PyTorch cannot match {_quote(key)} = {_quote(json.dumps(given[key]))}"


def _quote(text: str) -> str:
    short = text if len(text) <= _MAX_QUOTE_LENGTH else f"{text[:_MAX_QUOTE_LENGTH]}..."
    return printable(" ".join(short.split()))


def _apply(
    index: int, arguments: Arguments, sources: Sequence[int], values: dict[int, _Value]
) -> tuple[LayerSpec, _Value]:
    shapes, integers, masks = zip(*(values[source] for source in sources), strict=True)
    if any(integers) and arguments.integers == "refused":
        raise Obstacle("PyTorch cannot match it on integers, which input_dtype gives it")
    shape, weights = arguments.apply(*shapes)
    if not shape:
        raise Obstacle("PyTorch cannot match an output that has no axis but the batch's")
    for role, weight in weights.items():
        _checked(weight, role, _MAX_AXES + 1)
    spec = LayerSpec(
        index=index,
        arguments=arguments,
        sources=tuple(sources),
        masks=used_masks(arguments, shapes, masks),
        input_shapes=shapes,
        takes_integers=any(integers),
        output_shape=_checked(shape, "output"),
        weights=weights,
    )
    is_integer = any(integers) and arguments.integers == "kept"
    return spec, _Value(shape, is_integer, next_mask(arguments, sources, shapes, masks))


def _checked(shape: Shape, what: str, max_axes: int = _MAX_AXES) -> Shape:
    if len(shape) > max_axes:
        raise Obstacle(f"the {what} has more than {max_axes} axes")
    if min(shape, default=1) < 1:
        raise Obstacle(f"its arguments leave the {what} empty")
    if math.prod(shape) > _MAX_VALUES:
        raise Obstacle(f"the {what} is too large to hold in memory")
    return shape


def _reordered(specs: list[LayerSpec], order: list[int]) -> list[LayerSpec]:
    moved = {0: 0} | {index + 1: position for position, index in enumerate(order, 1)}
    return [
        replace(
            specs[index],
            sources=tuple(moved[source] for source in specs[index].sources),
            masks=tuple((i, s._replace(position=moved[s.position])) for i, s in specs[index].masks),
        )
        for index in order
    ]
