"""Collects the modules of one Keras layer, and keeps track of their layout and weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import nn

from tasks_data.models.layer_specs.base import Spatial
from tasks_data.models.layer_specs.specs import LayerSpec
from tasks_data.torch.layouts import Layout, keras_layout, with_first
from tasks_data.torch.modules import Permute

_PADS: dict[int, Callable[..., nn.Module]] = {1: nn.ZeroPad1d, 2: nn.ZeroPad2d, 3: nn.ZeroPad3d}


class Binding(NamedTuple):
    """Where a Keras weight is kept. Its axes go in this order, and are then reshaped to fit."""

    module: nn.Module
    attribute: str
    order: tuple[int, ...] | None = None


class Assembly:
    """The modules of one layer while it is built. `layout` is that of their output so far."""

    def __init__(self, spec: LayerSpec, layout: Layout, device: str) -> None:
        self.spec, self.layout, self.device = spec, layout, device
        self.modules: list[nn.Module] = []
        self.bindings: dict[str, Binding] = {}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.spec.input_shapes[0]

    def add(self, *modules: nn.Module) -> None:
        self.modules += modules

    def arrange(self, layout: Layout) -> None:
        """Brings the tensor into this layout."""
        if layout != self.layout:
            self.add(Permute([self.layout.index(axis) for axis in layout]))
            self.layout = layout

    def arrange_as_keras(self) -> None:
        self.arrange(keras_layout(len(self.layout) - 1))

    def arrange_channels_first(self, arguments: Spatial) -> None:
        rank = arguments.rank + 1
        self.arrange(with_first([1 if arguments.data_format == "channels_first" else rank], rank))

    def pad(self, margins: Sequence[tuple[int, int]]) -> None:
        """Adds zeros around the last dimensions, or cuts them where a margin is negative."""
        if any(map(any, margins)):
            self.add(_PADS[len(margins)](pad_argument(margins)))

    def module(self) -> nn.Module:
        if len(self.modules) > 1:
            return nn.Sequential(*self.modules)
        return self.modules[0] if self.modules else nn.Identity()


def pad_argument(margins: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """The margins as PyTorch's `pad` takes them: flat, from the last dimension back."""
    return tuple(margin for pair in reversed(margins) for margin in pair)
