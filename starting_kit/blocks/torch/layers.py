"""The layer blocks for PyTorch, where a place in a model is a position in its graph."""

import copy
import math
from dataclasses import replace

from torch import nn

from starting_kit.blocks.adapter import Traits
from starting_kit.blocks.torch.graph import Place
from starting_kit.blocks.torch.subnetwork import Subnetwork, graph_of, layer_at
from tasks_data.torch.network import SequentialNetwork


def traits(model: nn.Module) -> Traits:
    graph = graph_of(model)
    return Traits.of_keras_layers([graph.spec(position).kind for position in graph.positions])


def model_input(model: nn.Module) -> Place:
    graph = graph_of(model)
    return graph.place(graph.start)


def model_output(model: nn.Module) -> Place | list[Place]:
    graph = graph_of(model)
    places = [graph.place(end) for end in graph.ends]
    return places if isinstance(model, Subnetwork) and model.gives_list else places[0]


def takes_tokens(model: nn.Module) -> bool:
    graph = graph_of(model)
    return any(spec.takes_integers for spec in graph.specs if graph.start in spec.sources)


def layers(model: nn.Module) -> list[nn.Module]:
    return [layer_at(model, position) for position in graph_of(model).positions]


def is_embedding(model: nn.Module, layer: int) -> bool:
    graph = graph_of(model)
    return graph.spec(graph.positions[layer]).kind == "Embedding"


def has_kernel(model: nn.Module, layer: int) -> bool:
    graph = graph_of(model)
    return any(role.endswith("kernel") for role in graph.spec(graph.positions[layer]).weights)


def layer_inputs(model: nn.Module) -> list[Place]:
    graph = graph_of(model)
    return [graph.place(s) for position in graph.positions for s in graph.spec(position).sources]


def layer_output(model: nn.Module, layer: int) -> Place:
    graph = graph_of(model)
    return graph.place(graph.positions[layer])


def probe(model: nn.Module, places: Place | list[Place]) -> Subnetwork:
    """A model that gives these places. As in Keras, a list of one gives a tensor, not a list."""
    ends = tuple(place.position for place in ([places] if isinstance(places, Place) else places))
    return Subnetwork(model, replace(graph_of(model), ends=ends), gives_list=len(ends) > 1)


def copy_from(model: nn.Module, place: Place) -> Subnetwork:
    graph = replace(graph_of(model), start=place.position)
    return copy.deepcopy(Subnetwork(model, graph, gives_list=len(graph.ends) > 1))


def activation_count(model: nn.Module) -> int:
    graph = graph_of(model)
    inputs = [] if isinstance(model, SequentialNetwork) else [graph.start]
    return sum(math.prod(graph.shapes[position]) for position in [*inputs, *graph.positions])
