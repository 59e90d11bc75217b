"""Which of a network's layers a model runs. A position is 0 for the input, n for layer n - 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tasks_data.models.layer_specs.specs import LayerSpec
from tasks_data.torch.layouts import Layout
from tasks_data.torch.weights import KerasWeight


class Place(NamedTuple):
    """A model's input or a layer's output."""

    position: int
    shape: tuple[int | None, ...]
    """As in Keras: None for the batch, and channels last."""


@dataclass(frozen=True)
class Graph:
    """The part of a network from the position `start` to the positions `ends`."""

    specs: list[LayerSpec]
    shapes: list[tuple[int, ...]]
    layouts: list[Layout]
    weights: list[KerasWeight]
    start: int
    ends: tuple[int, ...]

    @cached_property
    def positions(self) -> list[int]:
        """The positions that are computed, in order. ValueError if a connection skips the start."""
        needed, computed = set(self.ends) - {self.start}, []
        for position in range(len(self.specs), 0, -1):
            if position in needed:
                computed.append(position)
                needed |= set(self.spec(position).sources) - {self.start}
        if 0 in needed:
            raise ValueError(f"A connection skips position {self.start}.")
        return computed[::-1]

    def spec(self, position: int) -> LayerSpec:
        return self.specs[position - 1]

    def place(self, position: int) -> Place:
        return Place(position, (None, *self.shapes[position]))

    def arguments(self, position: int) -> list[int]:
        """The positions whose values a layer is called with.

        As in Keras, a mask from before the start is left out.
        """
        spec = self.spec(position)
        masks = (mask for mask in spec.mask_sources if mask == self.start or mask in self.positions)
        return [*spec.sources, *masks]
