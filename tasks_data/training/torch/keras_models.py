"""A model of Keras layers in PyTorch, which starts and trains as it would in Keras."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.models.model_config import Architecture
from tasks_data.torch.model import build_model
from tasks_data.torch.network import Network
from tasks_data.torch.weights import KerasWeight

_TRUNCATED_STD = 0.87962566103423978
"""The standard deviation of a unit normal that is cut at -2 and 2."""


def untrained_model(architecture: Architecture) -> Network:
    """A model of one of the families, with initial weights from PyTorch's global generator."""
    model = build_model(architecture)
    layers = [architecture.layers[spec.index].arguments for spec in model.specs]
    model.set_weights(
        [
            _initial_value(weight, layers[weight.layer].get("kernel_initializer")).numpy()
            for weight in model.keras_weights
        ]
    )
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            vars(module)["forward"] = partial(_batch_norm, module)
    return model


def weights_by_layer(model: Network) -> list[list[np.ndarray]]:
    layers: list[list[np.ndarray]] = [[] for _ in model.layers]
    for weight, array in zip(model.keras_weights, model.get_weights(), strict=True):
        layers[weight.layer].append(array)
    return layers


def _initial_value(weight: KerasWeight, kernel_initializer: str | None) -> Tensor:
    value = torch.empty(weight.shape)
    match weight.role, kernel_initializer:
        case "kernel", None:  # glorot_uniform
            limit = math.sqrt(6 / (math.prod(weight.shape[:-2]) * sum(weight.shape[-2:])))
            return value.uniform_(-limit, limit)
        case "kernel", "he_normal":
            std = math.sqrt(2 / math.prod(weight.shape[:-1])) / _TRUNCATED_STD
            return nn.init.trunc_normal_(value, a=-2, b=2) * std
        case "embeddings", _:
            return value.uniform_(-0.05, 0.05)
        case "gamma" | "moving_variance", _:
            return value.fill_(1)
        case "bias" | "beta" | "moving_mean", _:
            return value.zero_()
    raise ValueError(f"There is no initializer {kernel_initializer} for a {weight.role}.")


def _batch_norm(module: nn.BatchNorm1d | nn.BatchNorm2d, x: Tensor) -> Tensor:
    """Keras takes a batch of one value, and corrects the moving variance's bias only on images."""
    if not module.training or (x.ndim == 4 and x.numel() > module.num_features):
        return nn.modules.batchnorm._BatchNorm.forward(module, x)
    mean, variance = module.get_buffer("running_mean"), module.get_buffer("running_var")
    axes, momentum = [0, *range(2, x.ndim)], module.momentum or 0.0
    batch_variance, batch_mean = torch.var_mean(x, axes, correction=0, keepdim=True)
    mean.lerp_(batch_mean.detach().flatten(), momentum)
    variance.lerp_(batch_variance.detach().flatten(), momentum)
    scale = module.weight.view_as(batch_mean) * (batch_variance + module.eps).rsqrt()
    return (x - batch_mean) * scale + module.bias.view_as(batch_mean)
