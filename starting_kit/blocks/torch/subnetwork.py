"""A part of a task's network, as a model of its own."""

from collections.abc import Callable
from typing import Self

from torch import Tensor, nn

from starting_kit.blocks.torch.graph import Graph
from tasks_data.torch.layouts import from_keras, input_layout, to_keras
from tasks_data.torch.network import Network


class Subnetwork(nn.Module):
    """What `probe` and `past_layer` return. It shares the model's layers, under the same names.

    It takes a batch as a dataset gives it, and returns what its layers do: a tensor or a list.
    """

    def __init__(self, model: nn.Module, graph: Graph, *, gives_list: bool = False) -> None:
        super().__init__()
        self.graph, self.gives_list, self.training = graph, gives_list, model.training
        for position in graph.positions:
            self.add_module(str(position - 1), layer_at(model, position))

    def forward(self, x: Tensor, at_ends: Callable[[Tensor], Tensor] | None = None) -> object:
        """Runs the layers. `at_ends` replaces each returned tensor before later layers take it."""
        graph = self.graph
        arguments = {position: graph.arguments(position) for position in graph.positions}
        last_use = {source: position for position in arguments for source in arguments[position]}
        values: dict[int, Tensor] = {}

        def store(position: int, value: Tensor) -> None:
            values[position] = at_ends(value) if at_ends and position in graph.ends else value

        in_keras = to_keras(x, input_layout(x.ndim - 1))
        store(graph.start, from_keras(in_keras, graph.layouts[graph.start]))
        for position, sources in arguments.items():
            store(position, layer_at(self, position)(*(values[source] for source in sources)))
            for source in set(sources) - set(graph.ends):
                if last_use[source] == position:
                    del values[source]
        outputs = [values[end] for end in graph.ends]
        return outputs if self.gives_list else outputs[0]

    def train(self, mode: bool = True) -> Self:
        """Sets the mode. As in Keras, a frozen batch normalization keeps its statistics."""
        super().train(mode)
        for position in self.graph.positions:
            spec = self.graph.spec(position)
            if spec.kind == "BatchNormalization" and not spec.arguments.trainable:
                layer_at(self, position).eval()
        return self


def graph_of(model: nn.Module) -> Graph:
    if isinstance(model, Subnetwork):
        return model.graph
    assert isinstance(model, Network)
    ends = (len(model.specs),)
    return Graph(model.specs, model.shapes, model.layouts, model.keras_weights, 0, ends)


def layer_at(model: nn.Module, position: int) -> nn.Module:
    return model.get_submodule(str(position - 1))
