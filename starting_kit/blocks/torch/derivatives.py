"""The gradient of the loss by the weights in PyTorch, and its Hessian-vector products."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from starting_kit.blocks.adapter import HessianProduct, Inputs, UnsupportedModelError
from starting_kit.blocks.torch.modes import recording_gradients
from starting_kit.blocks.torch.weights import TorchWeight


def gradients_of(
    run: Callable[[Inputs], Tensor],
    batches: Sequence[tuple[Inputs, np.ndarray]],
    weights: Sequence[TorchWeight],
) -> list[np.ndarray]:
    """The gradient of the mean cross-entropy of the logits that `run` gives, over all batches."""
    count, tensors = sum(len(labels) for _, labels in batches), [w.tensor for w in weights]
    if not tensors:
        return []
    with recording_gradients(tensors):
        total = [torch.zeros_like(tensor) for tensor in tensors]
        for inputs, labels in batches:
            loss = _summed_loss(run(inputs), labels) / count
            gradients = torch.autograd.grad(loss, tensors, materialize_grads=True)
            for sum_, gradient in zip(total, gradients, strict=True):
                sum_ += gradient
    return [weight.as_stored(sum_) for weight, sum_ in zip(weights, total, strict=True)]


def hessian_of(
    run: Callable[[], Tensor], labels: np.ndarray, weights: Sequence[TorchWeight]
) -> HessianProduct:
    """The Hessian of the summed cross-entropy of the logits that `run` gives."""
    tensors = [weight.tensor for weight in weights]
    with recording_gradients(tensors):
        logits = run().double()  # In float32, a confident prediction loses its curvature.
        loss = _summed_loss(logits, labels)
        gradients = torch.autograd.grad(loss, tensors, create_graph=True, allow_unused=True)

    def product(vectors: Sequence[np.ndarray]) -> list[np.ndarray]:
        with recording_gradients(tensors):
            slopes = [
                (gradient * weight.stored.from_keras(torch.tensor(vector)).to(gradient)).sum()
                for weight, gradient, vector in zip(weights, gradients, vectors, strict=True)
                if gradient is not None
            ]
            try:
                found = torch.autograd.grad(
                    slopes, tensors, retain_graph=True, materialize_grads=True
                )
            except RuntimeError as error:
                if "not implemented" not in str(error):
                    raise
                raise UnsupportedModelError(
                    f"The Hessian needs second derivatives, and PyTorch lacks one here: {error}"
                ) from error
        return [w.as_stored(part.to_dense()) for w, part in zip(weights, found, strict=True)]

    return product


def _summed_loss(logits: Tensor, labels: np.ndarray) -> Tensor:
    targets = torch.from_numpy(np.array(labels, np.int64)).to(logits.device)
    return nn.functional.cross_entropy(logits, targets, reduction="sum")
