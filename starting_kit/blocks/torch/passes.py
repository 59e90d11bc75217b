"""Forward and backward passes in PyTorch, on the model's device.

They leave the model's mode, `requires_grad` and `grad` as they were.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from starting_kit.blocks.adapter import Backward, HessianProduct
from starting_kit.blocks.torch.derivatives import gradients_of, hessian_of
from starting_kit.blocks.torch.layers import takes_tokens
from starting_kit.blocks.torch.modes import any_weight, in_mode, recording_gradients
from starting_kit.blocks.torch.statistics import moving_as_in_keras
from starting_kit.blocks.torch.subnetwork import graph_of
from starting_kit.blocks.torch.weights import trainable_weights
from tasks_data.torch.layouts import from_keras, input_layout, to_keras


def forward_batch(model: nn.Module, inputs: np.ndarray) -> Any:
    with torch.no_grad(), in_mode(model, training=False):
        outputs = model(_as_input(model, inputs))
    if isinstance(outputs, list):
        return _as_arrays(model, outputs)
    return _as_arrays(model, [outputs])[0]


def differentiate(probe: nn.Module, inputs: np.ndarray) -> tuple[np.ndarray, Backward]:
    graph = graph_of(probe)
    with recording_gradients(), in_mode(probe, training=False):
        *activations, logits = probe(_as_input(probe, inputs), at_ends=_watched)
    layout = graph.layouts[graph.ends[-1]]

    def backward(by_logits: np.ndarray) -> list[np.ndarray]:
        weights = from_keras(torch.from_numpy(np.array(by_logits)), layout).to(logits)
        gradients = torch.autograd.grad(logits, activations, weights, retain_graph=True)
        return _as_arrays(probe, gradients)

    return to_keras(logits.detach(), layout).cpu().numpy(), backward


def loss_gradients(
    model: nn.Module, batches: Sequence[tuple[np.ndarray, np.ndarray]], *, training: bool
) -> list[np.ndarray]:
    def run(inputs: np.ndarray) -> Any:
        with moving_as_in_keras(model, len(inputs)) if training else nullcontext():
            return model(_as_input(model, inputs))

    with in_mode(model, training=training):
        return gradients_of(run, batches, trainable_weights(model))


def batch_hessian(model: nn.Module, inputs: np.ndarray, labels: np.ndarray) -> HessianProduct:
    with in_mode(model, training=False):
        return hessian_of(lambda: model(_as_input(model, inputs)), labels, trainable_weights(model))


def _as_input(model: nn.Module, inputs: np.ndarray) -> Tensor:
    """Copies a batch to the model's device. Channels stay last in memory, for fast convolutions."""
    weight = any_weight(model)
    batch = torch.from_numpy(np.array(inputs, order="C"))
    batch = batch.to(weight.device, torch.int64 if takes_tokens(model) else weight.dtype)
    return from_keras(batch, input_layout(batch.ndim - 1))


def _as_arrays(model: nn.Module, tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """Converts the model's first outputs, or the gradients by them, to arrays in Keras's layout."""
    graph = graph_of(model)
    pairs = zip(tensors, graph.ends, strict=False)
    return [to_keras(tensor, graph.layouts[end]).cpu().numpy() for tensor, end in pairs]


def _watched(tensor: Tensor) -> Tensor:
    """Gives the tensor an autograd node of its own, even if a layer just returned its input."""
    return tensor.view_as(tensor) if tensor.requires_grad else tensor.detach().requires_grad_()
