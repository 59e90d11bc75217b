"""A part of a traced model: what `probe` and `past_layer` give for one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from starting_kit.blocks.adapter import Inputs
from starting_kit.blocks.inputs import Activations
from starting_kit.blocks.torch.modes import any_weight
from starting_kit.blocks.torch.traced.conversion import to_batch
from starting_kit.blocks.torch.traced.hooks import Site, Visitor, run
from starting_kit.blocks.torch.traced.places import Place
from starting_kit.blocks.torch.traced.trace import Step, Trace, trace_of
from tasks_data.storage.graphs import Graphs


@dataclass(frozen=True, eq=False)
class Part:
    """The model from the place `start` to the places `ends`. Only the blocks can run it.

    A pass always begins at the model's input. At a later `start`, the given values take over.
    """

    model: nn.Module
    trace: Trace
    start: Place
    ends: tuple[Place, ...]

    @property
    def steps(self) -> list[Step]:
        last = max(end.order for end in self.ends)
        return [step for step in self.trace.steps if self.start.order < step.output.order <= last]

    def batch(self, inputs: Inputs) -> Any:
        """What the model itself is called with."""
        if isinstance(inputs, Activations) != bool(self.start.site):
            raise TypeError("What past_layer gives go together: sample its dataset for its model.")
        sources = inputs.sources if isinstance(inputs, Activations) else inputs
        if isinstance(sources, Graphs) != self.trace.traits.takes_graphs:
            raise TypeError("A graph network, and no other model, takes a sample of graphs.")
        return to_batch(self.model, sources, is_integer=self.trace.takes_integers)

    def run(
        self, inputs: Inputs, batch: Any, visitors: Mapping[Place, Visitor], *, stop: bool = False
    ) -> Any:
        """The logits for `batch(inputs)`, as `hooks.run` gives them."""
        at_start = visitors.get(self.start, lambda tensor: tensor)
        by_site: dict[Site, Callable[[Tensor], Tensor]] = {
            place.site: visitor for place, visitor in visitors.items() if place.site
        }
        if self.start.site:
            values = torch.from_numpy(np.array(inputs.values)).to(any_weight(self.model))
            by_site[self.start.site] = lambda _: at_start(self.start.as_in_model(values))
        elif self.trace.traits.takes_graphs:
            batch.x = at_start(batch.x)
        else:
            batch = at_start(batch)
        return None if stop and not by_site else run(self.model, batch, by_site, stop=stop)


def part_of(model: nn.Module | Part) -> Part:
    if isinstance(model, Part):
        return model
    trace = trace_of(model)
    return Part(model, trace, trace.input, (trace.output,))
