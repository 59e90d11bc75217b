"""Forward and backward passes through a traced model. They leave it as it was."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge
from torch.nn.attention import SDPBackend, sdpa_kernel

from starting_kit.blocks.adapter import Backward, HessianProduct, Inputs
from starting_kit.blocks.inputs import Activations
from starting_kit.blocks.torch.derivatives import gradients_of, hessian_of
from starting_kit.blocks.torch.modes import in_mode, recording_gradients
from starting_kit.blocks.torch.traced.hooks import watched
from starting_kit.blocks.torch.traced.part import Part, part_of
from starting_kit.blocks.torch.traced.places import Place, Rows
from starting_kit.blocks.torch.traced.weights import trainable_weights


def forward_batch(model: nn.Module | Part, inputs: Inputs) -> Any:
    arrays = _read(part_of(model), inputs)
    return arrays if len(arrays) > 1 else arrays[0]


def activations(probe: Part, inputs: Inputs) -> Activations:
    """What the rest of the model takes, from a probe of the place where it is cut."""
    (cut,) = probe.ends
    (values,) = _read(probe, inputs, averaged=False)
    sources = inputs.sources if isinstance(inputs, Activations) else inputs
    is_token = sources != probe.trace.padding_id if cut.rows is Rows.TOKENS else None
    return Activations(values, sources, is_token)


def differentiate(probe: Part, inputs: Inputs) -> tuple[np.ndarray, Backward]:
    *places, last = probe.ends
    if last != probe.trace.output:
        raise ValueError("The probe's last place must be the model's output.")
    with _differentiable(probe):
        batch = probe.batch(inputs)
        logits, edges, shapes = _watch(probe, inputs, batch, places)

    def backward(by_logits: np.ndarray) -> list[np.ndarray]:
        weights = torch.from_numpy(np.array(by_logits)).to(logits)
        found = torch.autograd.grad(logits, edges, weights, retain_graph=True, allow_unused=True)
        gradients = (
            logits.new_zeros(shape) if gradient is None else gradient
            for gradient, shape in zip(found, shapes, strict=True)
        )
        return [
            place.summed(gradient, batch, probe.trace.padding_id).cpu().numpy()
            for place, gradient in zip(places, gradients, strict=True)
        ]

    return logits.detach().cpu().numpy(), backward


def loss_gradients(
    model: nn.Module | Part, batches: Sequence[tuple[Inputs, np.ndarray]], *, training: bool
) -> list[np.ndarray]:
    part, weights = part_of(model), trainable_weights(model)
    with in_mode(part.model, training=training):
        return gradients_of(lambda x: part.run(x, part.batch(x), {}), batches, weights)


def batch_hessian(model: nn.Module | Part, inputs: Inputs, labels: np.ndarray) -> HessianProduct:
    part, weights = part_of(model), trainable_weights(model)
    # Fused attention has no second derivative.
    with in_mode(part.model, training=False), sdpa_kernel(SDPBackend.MATH):
        return hessian_of(lambda: part.run(inputs, part.batch(inputs), {}), labels, weights)


def is_skipped(model: nn.Module, cut: Place, examples: Inputs) -> bool:
    """Whether an earlier place reaches the logits other than through `cut`."""
    part = part_of(model)
    places = [place for step in part.steps for place in (*step.inputs, step.output)]
    places += [] if part.trace.takes_integers else [part.start]
    if not (earlier := [place for place in places if place.order < cut.order]):
        return False
    with _differentiable(part):
        logits, edges, _ = _watch(part, examples, part.batch(examples), earlier, cut)
        gradients = torch.autograd.grad(logits.sum(), edges, allow_unused=True)
    return any(gradient is not None for gradient in gradients)


def _read(part: Part, inputs: Inputs, *, averaged: bool = True) -> list[np.ndarray]:
    found: dict[Place, Tensor] = {}

    def keep(place: Place, tensor: Tensor) -> Tensor:
        view = place if averaged else place._replace(rows=Rows.EXAMPLES)
        found[place] = view.averaged(tensor, batch, part.trace.padding_id)
        return tensor

    with torch.no_grad(), in_mode(part.model, training=False):
        batch = part.batch(inputs)
        part.run(inputs, batch, {place: partial(keep, place) for place in part.ends}, stop=True)
    return [found[place].cpu().numpy() for place in part.ends]


def _watch(
    part: Part, inputs: Inputs, batch: Any, places: Sequence[Place], cut: Place | None = None
) -> tuple[Tensor, list[GradientEdge], list[torch.Size]]:
    """The logits, and each place's handle and shape. No gradient passes through `cut`."""
    edges, shapes = {}, {}

    def watch(place: Place, tensor: Tensor) -> Tensor:
        site = place.site
        is_input = site is not None and site.argument is not None
        changes_it = site and getattr(part.model.get_submodule(site.module), "inplace", False)
        tensor, edges[place] = watched(tensor, is_shared=is_input and not changes_it)
        shapes[place] = tensor.shape
        return tensor

    visitors: dict[Place, Any] = {place: partial(watch, place) for place in places}
    if cut:
        visitors[cut] = lambda tensor: watched(tensor.detach())[0]
    logits = part.run(inputs, batch, visitors)
    return logits, [edges[place] for place in places], [shapes[place] for place in places]


@contextmanager
def _differentiable(part: Part) -> Iterator[None]:
    """Inference mode, in which all that follows a weight is in autograd's graph."""
    weights = [weight for weight in part.model.parameters() if weight.is_floating_point()]
    with recording_gradients(weights), in_mode(part.model, training=False):
        yield
