"""A module's layers and places, found by running it on its `example_batch`.

It runs on two numbers of examples. The one axis of a tensor that follows that number, or the
number of nodes, is its batch axis. A tensor with no such axis is not a place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor, nn

from starting_kit.blocks.adapter import Traits, UnsupportedModelError
from starting_kit.blocks.inputs import values_of
from starting_kit.blocks.torch.modes import in_mode
from starting_kit.blocks.torch.traced.conversion import to_batch, to_inputs
from starting_kit.blocks.torch.traced.hooks import Site
from starting_kit.blocks.torch.traced.kinds import EMBEDDINGS, has_channels_first
from starting_kit.blocks.torch.traced.padding import masked_id
from starting_kit.blocks.torch.traced.places import Place, Rows
from starting_kit.blocks.torch.traced.recording import Recording
from tasks_data.storage.graphs import Graphs

_COUNTS = (3, 5)
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
_NORMALIZING = {
    *("layer_norm", "group_norm", "instance_norm", "rms_norm", "normalize"),
    *("rsqrt", "std", "var", "var_mean", "softmax", "log_softmax"),
}


class Step(NamedTuple):
    """One call of a layer."""

    module: str
    inputs: list[Place]
    output: Place


@dataclass(frozen=True)
class Trace:
    """What `trace_of` found. It holds names, and no part of the model."""

    steps: list[Step]
    input: Place
    output: Place
    traits: Traits
    takes_integers: bool
    embedding: Place | None
    """The vectors of the input's token ids, if one table gives them."""
    padding_id: int | None
    """None unless the model masks it."""
    kernels: dict[str, bool]
    """By name, the parameters that multiply or convolve, and whether their outputs come first."""
    activation_count: int


_traces: WeakKeyDictionary[nn.Module, tuple[Any, list[int], Trace]] = WeakKeyDictionary()


def trace_of(model: nn.Module) -> Trace:
    """The model's trace, which is kept until its modules or its `example_batch` are replaced."""
    example = getattr(model, "example_batch", None)
    if example is None:
        raise UnsupportedModelError(
            f"The blocks find a {type(model).__name__}'s layers by running it. First set "
            "model.example_batch to a batch of its inputs, as a task's models have."
        )
    modules, known = [id(module) for module in model.modules()], _traces.get(model)
    if not known or known[0] is not example or known[1] != modules:
        with in_mode(model, training=False):
            known = _traces[model] = example, modules, _trace(model, to_inputs(example))
    return known[2]


def _trace(model: nn.Module, examples: Any) -> Trace:
    is_integer, is_graph = values_of(examples).dtype.kind in "iu", isinstance(examples, Graphs)
    samples = [examples[np.arange(size) % len(examples)] for size in _COUNTS]
    small, large = (Recording(model, to_batch(model, x, is_integer=is_integer)) for x in samples)
    logits = large.output
    if not isinstance(logits, Tensor) or logits.ndim != 2 or len(logits) != _COUNTS[1]:
        raise UnsupportedModelError("The blocks need a model that gives a row of logits an input.")
    sizes = {tuple(len(values_of(x)) for x in samples): Rows.NODES, _COUNTS: Rows.EXAMPLES}
    shape = examples.shape[1:]
    rows = Rows.NODES if is_graph else Rows.EXAMPLES
    first = Place(0, None, shape, rows, channels_first=len(shape) in (3, 4))
    steps = list(_steps(model, small, large, sizes, first))
    output = Place(steps[-1].output.order + 1 if steps else 1, Site("", 0), (logits.shape[1],))

    embedding, padding_id = _embedding(model, large, steps), None
    if embedding:
        padding_id = masked_id(model, to_batch(model, examples, is_integer=True), embedding)
        steps = [step for step in steps if step.output.order >= embedding.order]
    if padding_id is not None:
        steps = list(_over_tokens(steps, shape[0]))
    traits = Traits(
        is_traced=True,
        takes_graphs=is_graph,
        has_attention=large.has_attention,
        is_recurrent=bool(large.functions & _RECURRENT),
        normalizes_each_example=bool(large.functions & _NORMALIZING),
    )
    parameters = model.named_parameters()
    return Trace(
        steps,
        first,
        output,
        traits,
        is_integer,
        steps[0].output if embedding else None,
        padding_id,
        {name: large.kernels[id(w)] for name, w in parameters if id(w) in large.kernels},
        max(1, (large.activation_count + values_of(samples[1]).size) // _COUNTS[1]),
    )


def _steps(
    model: nn.Module,
    small: Recording,
    large: Recording,
    sizes: dict[tuple[int, ...], Rows],
    first: Place,
) -> Iterator[Step]:
    """The calls whose output is a place.

    Where a module's class does not say which axis has the channels, it is as in the latest tensor
    of that shape, or else of that many axes.
    """
    small_shapes = {site: shape for call in small.calls for site, shape in call.shapes.items()}
    layouts: dict[object, bool] = {len(first.full_shape): first.channels_first}
    orders = count(1)
    for call in large.calls:
        declared, places = has_channels_first(model.get_submodule(call.site.module)), []
        for site, shape in call.shapes.items():
            other = small_shapes.get(site, ())
            pairs = list(zip(other, shape, strict=True)) if len(other) == len(shape) else []
            axes = [axis for axis, (a, b) in enumerate(pairs) if a != b]
            if len(axes) != 1 or pairs[axes[0]] not in sizes:
                continue
            own = shape[: axes[0]] + shape[axes[0] + 1 :]
            inherited = layouts.get(own, layouts.get(len(own), False))
            is_first = len(own) > 1 and (inherited if declared is None else declared)
            layouts[own] = layouts[len(own)] = is_first
            own = (*own[1:], own[0]) if is_first else own
            places.append(Place(next(orders), site, own, sizes[pairs[axes[0]]], axes[0], is_first))
        if places and places[-1].site == call.site:
            yield Step(call.site.module, places[:-1], places[-1])


def _embedding(model: nn.Module, recording: Recording, steps: list[Step]) -> Place | None:
    """The output of the table that takes the input. None if tokens are embedded twice."""
    sites = [call.site for call in recording.calls if call.embeds_input]
    if not sites:
        return None
    weight = model.get_submodule(sites[0].module).weight
    modules = [model.get_submodule(call.site.module) for call in recording.calls]
    # A decoder takes the ids shifted, through the same table.
    uses = sum(isinstance(module, EMBEDDINGS) and module.weight is weight for module in modules)
    if len(sites) > 1 or uses > 1:
        return None
    return next((step.output for step in steps if step.output.site == sites[0]), None)


def _over_tokens(steps: list[Step], length: int) -> Iterator[Step]:
    """Marks the places that have a vector for each step, and drops weights of attention."""

    def marked(place: Place) -> Place:
        has_steps = len(place.full_shape) == 2 and place.full_shape[0] == length
        return place._replace(rows=Rows.TOKENS) if has_steps else place

    def is_kept(place: Place) -> bool:
        return len(place.full_shape) < 3 or length not in place.full_shape

    for module, inputs, output in steps:
        if is_kept(output):
            yield Step(module, [marked(p) for p in inputs if is_kept(p)], marked(output))
