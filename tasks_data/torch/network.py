"""The model that a PyTorch submission gets."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.models.layer_specs.normalization import BatchNormalization
from tasks_data.models.layer_specs.specs import LayerSpec
from tasks_data.torch.layouts import Layout
from tasks_data.torch.weights import KerasWeight


class Network(nn.Module):
    """A task's model. It takes a batch as the dataset gives it, and returns logits.

    `initial_state` is a `state_dict` from before training, absent where the task has none.

    The rest relates it to the same model in Keras. A *position* names a tensor: 0 is the model's
    input, and n is the output of `layers[n - 1]`.

    layers         One module for each entry of `model_config`, in the order of Keras's
                   `model.layers` without the InputLayer. Where a Keras layer takes several
                   modules (padding, a change of layout, an activation), it is a container.
                   A merge is called with one argument for each input.
    specs          For each layer: `kind` (the name of Keras's class), `arguments`, `index` (in
                   `model_config`), `input_shapes` and `output_shape`.
    sources        For each layer, the positions of its inputs.
    input_shape    The shape of an example as Keras and the task's files have it.
    shapes         For each position, the shape of an example in Keras.
    layouts        For each position, the order in which PyTorch holds Keras's axes. See
                   `to_keras` and `from_keras` in `tasks_data.torch.layouts`.
    run()          Computes a part of the model.
    keras_weights  A `KerasWeight` for each entry of Keras's `get_weights()`, in its order.
    get_weights(), set_weights()   As in Keras.
    """

    initial_state: dict[str, Tensor]

    def __init__(
        self,
        layers: Sequence[nn.Module],
        specs: Sequence[LayerSpec],
        layouts: Sequence[Layout],
        keras_weights: Sequence[KerasWeight],
    ) -> None:
        super().__init__()
        for index, layer in enumerate(layers):
            self.add_module(str(index), layer)
        self.specs, self.layouts = list(specs), list(layouts)
        self.keras_weights = list(keras_weights)
        self.sources = [spec.sources for spec in specs]
        self.input_shape = specs[0].input_shapes[0]
        self.shapes = [self.input_shape, *(spec.output_shape for spec in specs)]

    @property
    def layers(self) -> list[nn.Module]:
        return [layer for layer in self._modules.values() if layer is not None]

    def run(self, known: Mapping[int, Tensor], until: int | None = None) -> Tensor:
        """The tensor at the position `until`, by default the logits, from those that are known.

        Only the layers between them run. `run({0: x}, 3)` is the output of `layers[2]`, and
        `run({3: h})` goes on from there. A skip connection around `h` also needs a tensor from
        before it, such as `{0: x, 3: h}`. So does an Embedding's mask, which is otherwise left
        out, as it is in Keras.
        """
        layers = self.layers
        goal = len(self.specs) if until is None else until
        steps = self._steps(set(known), goal)
        last_use = {source: position for position, sources in steps for source in sources}
        values = dict(known)
        for position, sources in steps:
            values[position] = layers[position - 1](*(values[source] for source in sources))
            for source in set(sources):
                if last_use[source] == position:
                    del values[source]
        return values[goal]

    def get_weights(self) -> list[np.ndarray]:
        """Copies of the weights, listed and laid out as by Keras."""
        state = self.state_dict()
        return [w.to_keras(state[w.name]).cpu().numpy().copy() for w in self.keras_weights]

    def set_weights(self, arrays: Sequence[np.ndarray]) -> None:
        """The inverse of `get_weights`."""
        needed = [weight.shape for weight in self.keras_weights]
        if (given := [tuple(array.shape) for array in arrays]) != needed:
            raise ValueError(f"The model's weights have the shapes {needed}, not {given}.")
        state = self.state_dict()
        for weight, array in zip(self.keras_weights, arrays, strict=True):
            state[weight.name].copy_(weight.from_keras(torch.from_numpy(np.array(array))))

    def keep_gradients_contiguous(self) -> None:
        """Registers hooks that make each kernel's gradient contiguous.

        On channels-last images it would be channels-last, which `view` rejects.
        That would break `parameters_to_vector(torch.autograd.grad(...))`.
        """
        for weight in self.parameters():
            if weight.ndim > 2 and weight.requires_grad:
                weight.register_hook(_contiguous)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Registers the hooks again, since a copied parameter has none."""
        super().__setstate__(state)
        self.keep_gradients_contiguous()

    def train(self, mode: bool = True) -> Self:
        """Sets the mode. As in Keras, a frozen batch normalization stays in eval mode."""
        super().train(mode)
        for layer, spec in zip(self.layers, self.specs, strict=False):
            if isinstance(spec.arguments, BatchNormalization) and not spec.arguments.trainable:
                layer.eval()
        return self

    def _steps(self, known: set[int], goal: int) -> list[tuple[int, tuple[int, ...]]]:
        """The positions to compute, in order, each with those of its module's arguments."""
        if not 0 <= goal <= len(self.specs):
            raise ValueError(f"The positions go from 0 to {len(self.specs)}, so not to {goal}.")
        reachable = set(known)
        for position, sources in enumerate(self.sources, 1):
            if reachable.issuperset(sources):
                reachable.add(position)
        if goal not in reachable:
            raise ValueError(f"Position {goal} cannot be computed from {sorted(known)} alone.")
        steps, needed = [], {goal}
        for position in range(goal, 0, -1):
            if position in needed and position not in known:
                spec = self.specs[position - 1]
                sources = (*spec.sources, *(s for s in spec.mask_sources if s in reachable))
                steps.append((position, sources))
                needed.update(sources)
        return steps[::-1]


def _contiguous(gradient: Tensor | None) -> Tensor | None:
    return None if gradient is None else gradient.contiguous()


class SequentialNetwork(Network, nn.Sequential):
    """A chain of layers. A slice of it is a plain `nn.Sequential` of the same modules."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            part = nn.Sequential(OrderedDict(list(self._modules.items())[index]))
            part.training = self.training
            return part
        return super().__getitem__(index)


class GraphNetwork(Network):
    """A model in which a layer takes more than the output of the one before it."""

    def forward(self, x: Tensor) -> Tensor:
        return self.run({0: x})
