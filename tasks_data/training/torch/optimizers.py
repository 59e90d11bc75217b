"""The optimizers of a recipe, with the equations and constants of Keras 2.

PyTorch's own differ in where epsilon is added, and in how momentum follows a change of the rate.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from tasks_data.training.settings import Hyperparameters

_EPSILON = 1e-7
_ADAM_BETA_1, _ADAM_BETA_2 = 0.9, 0.999
_RMSPROP_RHO = 0.9


class Optimizer:
    """Minimizes a loss. The parameters become views of one vector, which a step updates at once."""

    def __init__(self, parameters: Iterable[nn.Parameter], point: Hyperparameters) -> None:
        self._parameters, self._point, self._steps = list(parameters), point, 0
        self._weights = nn.utils.parameters_to_vector(self._parameters).detach()
        nn.utils.vector_to_parameters(self._weights, self._parameters)
        self._mean, self._mean_square = (torch.zeros_like(self._weights) for _ in range(2))
        updates = {"sgd": self._sgd, "adam": self._adam, "rmsprop": self._rmsprop}
        self._update = updates[point.optimizer]

    def step(self, loss: Tensor, rate: float) -> None:
        parts = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts])
        if self._point.weight_decay:
            gradient += self._point.weight_decay * self._weights
        self._steps += 1
        self._weights -= self._update(gradient, rate)

    def _sgd(self, gradient: Tensor, rate: float) -> Tensor:
        return self._mean.mul_(self._point.momentum).add_(rate * gradient)

    def _adam(self, gradient: Tensor, rate: float) -> Tensor:
        self._mean.lerp_(gradient, 1 - _ADAM_BETA_1)
        self._mean_square.lerp_(gradient.square(), 1 - _ADAM_BETA_2)
        correction = math.sqrt(1 - _ADAM_BETA_2**self._steps) / (1 - _ADAM_BETA_1**self._steps)
        return rate * correction * self._mean / self._mean_square.sqrt().add_(_EPSILON)

    def _rmsprop(self, gradient: Tensor, rate: float) -> Tensor:
        self._mean_square.lerp_(gradient.square(), 1 - _RMSPROP_RHO)
        return rate * gradient / self._mean_square.sqrt().add_(_EPSILON)
