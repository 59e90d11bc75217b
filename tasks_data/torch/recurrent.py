"""Keras's recurrent layers, step by step.

`nn.LSTM` and `nn.GRU` take no mask and no other activation, and on a GPU have no second derivative.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs import recurrent as specs
from tasks_data.models.layer_specs.activations import FunctionName
from tasks_data.torch.activations import activation_modules
from tasks_data.torch.assembly import Assembly, Binding
from tasks_data.torch.masks import MaskedModule

_State = tuple[Tensor, ...]
_MERGES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "ave": lambda a, b: (a + b) / 2,
    "concat": lambda a, b: torch.cat([a, b], -1),
    "mul": torch.mul,
    "sum": torch.add,
}


class Recurrent(MaskedModule):
    """`input` and `recurrent` are `nn.Linear` modules, with the gates in Keras's order."""

    state_count = 1

    def __init__(self, layer: Assembly, arguments: specs.Recurrent, prefix: str = "") -> None:
        super().__init__(layer.spec)
        self.arguments, (self.steps, features) = arguments, layer.input_shape
        width, device = arguments.gates * arguments.units, layer.device
        self.input = nn.Linear(features, width, bias=False, device=device)
        self.recurrent = nn.Linear(arguments.units, width, bias=False, device=device)
        bias = nn.Parameter(torch.zeros(arguments.bias_shape, device=device))
        self.bias = bias if arguments.use_bias else None
        self.activation = _activation(arguments.activation)
        if isinstance(arguments, specs.Gated):
            self.gate = _activation(arguments.recurrent_activation)
        self.input_dropout = nn.Dropout(arguments.dropout)
        self.recurrent_dropout = nn.Dropout(arguments.recurrent_dropout)
        layer.bindings[f"{prefix}kernel"] = Binding(self.input, "weight", (1, 0))
        layer.bindings[f"{prefix}recurrent_kernel"] = Binding(self.recurrent, "weight", (1, 0))
        layer.bindings[f"{prefix}bias"] = Binding(self, "bias")

    def compute(self, inputs: list[Tensor], masks: list[Tensor | None]) -> Tensor:
        (x,), (mask,), arguments = inputs, masks, self.arguments
        # As in Keras, dropout drops the same units at every step.
        projected = self.input(x * self.input_dropout(torch.ones_like(x[:, :1])))
        if self.bias is not None:
            projected = projected + self.bias.view(-1, self.input.out_features)[0]
        zeros = torch.zeros_like(projected[:, 0, : arguments.units])
        kept_units = self.recurrent_dropout(torch.ones_like(zeros))
        state: _State = (zeros,) * self.state_count
        steps, outputs = projected.unbind(1), []
        for step in range(self.steps)[:: -1 if arguments.go_backwards else 1]:
            new = self.step(steps[step], state, state[0] * kept_units)
            if mask is None:
                state = new
                outputs.append(state[0])
            else:
                kept = mask[:, step, None]
                state = tuple(torch.where(kept, *pair) for pair in zip(new, state, strict=True))
                outputs.append(state[0] * kept if arguments.zero_output_for_mask else state[0])
        return torch.stack(outputs, 1) if arguments.return_sequences else outputs[-1]

    def step(self, projected: Tensor, state: _State, hidden: Tensor) -> _State:
        """The next state, whose first part is the output. `hidden` is that part after dropout."""
        raise NotImplementedError


class SimpleRNN(Recurrent):
    def step(self, projected: Tensor, state: _State, hidden: Tensor) -> _State:
        return (self.activation(projected + self.recurrent(hidden)),)


class LSTM(Recurrent):
    state_count = 2

    def step(self, projected: Tensor, state: _State, hidden: Tensor) -> _State:
        write, keep, candidate, show = (projected + self.recurrent(hidden)).chunk(4, -1)
        cell = self.gate(keep) * state[1] + self.gate(write) * self.activation(candidate)
        return self.gate(show) * self.activation(cell), cell


class GRU(Recurrent):
    arguments: specs.GRU

    def step(self, projected: Tensor, state: _State, hidden: Tensor) -> _State:
        recurrent = self.recurrent(hidden)
        if self.arguments.reset_after and self.bias is not None:
            recurrent = recurrent + self.bias[1]
        new, old = projected.chunk(3, -1), recurrent.chunk(3, -1)
        keep, reset = self.gate(new[0] + old[0]), self.gate(new[1] + old[1])
        if self.arguments.reset_after:
            remembered = reset * old[2]
        else:
            remembered = self.recurrent(reset * hidden).chunk(3, -1)[2]
        return (keep * state[0] + (1 - keep) * self.activation(new[2] + remembered),)


class Bidirectional(MaskedModule):
    def __init__(self, layer: Assembly, arguments: specs.Bidirectional) -> None:
        super().__init__(layer.spec)
        self.merge_mode, self.return_sequences = arguments.merge_mode, arguments.return_sequences
        self.forward_layer, self.backward_layer = (
            recurrent_module(layer, each, f"{name}_") for name, each in arguments.directions.items()
        )

    def compute(self, inputs: list[Tensor], masks: list[Tensor | None]) -> Tensor:
        first = self.forward_layer.compute(inputs, masks)
        second = self.backward_layer.compute(inputs, masks)
        return _MERGES[self.merge_mode](first, second.flip(1) if self.return_sequences else second)


def recurrent_module(layer: Assembly, arguments: specs.Recurrent, prefix: str = "") -> Recurrent:
    """The module of a SimpleRNN, GRU or LSTM. `prefix` begins the roles of its weights."""
    kinds: dict[str, type[Recurrent]] = {"SimpleRNN": SimpleRNN, "GRU": GRU, "LSTM": LSTM}
    return kinds[arguments.kind](layer, arguments, prefix)


def _activation(name: FunctionName) -> nn.Module:
    return next(iter(activation_modules(name, (1,), (0, 1))), nn.Identity())
