"""Layers that take several inputs."""

from itertools import zip_longest
from typing import ClassVar

from tasks_data.base.errors import listing
from tasks_data.models.layer_specs.base import Arguments, Obstacle, Result, Shape, positive_axes


class Merge(Arguments):
    keeps_mask: ClassVar = True


class Elementwise(Merge):
    """Examples are broadcast against each other from their last axes."""

    def apply(self, *shapes: Shape) -> Result:
        if self.kind == "Subtract" and len(shapes) != 2:
            raise Obstacle(f"it takes two inputs, but gets {len(shapes)}")
        axes = list(zip_longest(*map(reversed, shapes), fillvalue=1))
        if any(len(set(lengths) - {1}) > 1 for lengths in axes):
            raise _shape_mismatch(shapes)
        return Result(tuple(max(lengths) for lengths in reversed(axes)), {})


class Concatenate(Merge):
    axis: int = -1

    def apply(self, *shapes: Shape) -> Result:
        first = shapes[0]
        at = positive_axes([self.axis], first)[0] - 1
        if len({(len(shape), shape[:at], shape[at + 1 :]) for shape in shapes}) > 1:
            raise _shape_mismatch(shapes)
        return Result((*first[:at], sum(shape[at] for shape in shapes), *first[at + 1 :]), {})


def _shape_mismatch(shapes: tuple[Shape, ...]) -> Obstacle:
    return Obstacle(f"its inputs have shapes that do not fit each other: {listing(shapes)}")
