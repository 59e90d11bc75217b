"""The layer blocks for a traced model, where a layer is one call of an innermost module."""

import copy
from dataclasses import replace

from torch import nn

from starting_kit.blocks.adapter import Traits, UnsupportedModelError
from starting_kit.blocks.torch.traced import weights
from starting_kit.blocks.torch.traced.conversion import to_inputs
from starting_kit.blocks.torch.traced.part import Part, part_of
from starting_kit.blocks.torch.traced.passes import is_skipped
from starting_kit.blocks.torch.traced.places import Place, Rows


def traits(model: nn.Module | Part) -> Traits:
    part = part_of(model)
    return part.trace.traits._replace(takes_graphs=part.start.rows is Rows.NODES)


def model_input(model: nn.Module | Part) -> Place:
    return part_of(model).start


def model_output(model: nn.Module | Part) -> Place | list[Place]:
    ends = part_of(model).ends
    return list(ends) if len(ends) > 1 else ends[0]


def takes_tokens(model: nn.Module | Part) -> bool:
    part = part_of(model)
    return part.trace.takes_integers and not part.start.site


def layers(model: nn.Module | Part) -> list[nn.Module]:
    part = part_of(model)
    return [part.model.get_submodule(step.module) for step in part.steps]


def is_embedding(model: nn.Module | Part, layer: int) -> bool:
    part = part_of(model)
    return bool(part.steps) and part.steps[layer].output == part.trace.embedding


def has_kernel(model: nn.Module | Part, layer: int) -> bool:
    part = part_of(model)
    return weights.has_kernel(part, part.steps[layer].module)


def layer_inputs(model: nn.Module | Part) -> list[Place]:
    part = part_of(model)
    if not (places := [place for step in part.steps for place in step.inputs]):
        raise UnsupportedModelError(
            "This needs the inputs of the model's layers, and the model calls no module on them."
        )
    return places


def layer_output(model: nn.Module | Part, layer: int) -> Place:
    return part_of(model).steps[layer].output


def probe(model: nn.Module | Part, places: Place | list[Place]) -> Part:
    return replace(part_of(model), ends=(places,) if isinstance(places, Place) else tuple(places))


def copy_from(model: nn.Module | Part, place: Place) -> Part:
    part = part_of(model)
    if place.rows is Rows.NODES:
        raise UnsupportedModelError(
            "A graph network can be cut only after its readout, and this layer has a row a node."
        )
    if is_skipped(part.model, place, to_inputs(part.model.example_batch)[:2]):
        raise ValueError(f"A connection skips {place.site}.")
    shared = (getattr(part.model, name, None) for name in ("initial_state", "example_batch"))
    memo = {id(value): value for value in shared if value is not None}
    return replace(part, model=copy.deepcopy(part.model, memo), start=place)


def activation_count(model: nn.Module | Part) -> int:
    """That of the whole model, since a pass through a part begins at the input too."""
    return part_of(model).trace.activation_count
