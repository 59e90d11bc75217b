"""SimpleRNN, GRU and LSTM, and Bidirectional around one of them."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from tasks_data.models.layer_specs.activations import FunctionName
from tasks_data.models.layer_specs.base import Arguments, Flag, Obstacle, Result, Shape, Size
from tasks_data.models.layer_specs.noise import Rate

_Function = Annotated[
    FunctionName, BeforeValidator(lambda name: "linear" if name is None else name)
]


class Recurrent(Arguments):
    gates: ClassVar[int]

    units: Size
    activation: _Function = "tanh"
    use_bias: Flag = True
    dropout: Rate = 0
    recurrent_dropout: Rate = 0
    return_sequences: Flag = False
    go_backwards: Flag = False
    zero_output_for_mask: Flag = False
    unroll: Flag = False
    return_state: Literal[False] = False
    stateful: Literal[False] = False
    time_major: Literal[False] = False

    @property
    def bias_shape(self) -> Shape:
        return (self.gates * self.units,)

    def apply(self, *shapes: Shape) -> Result:
        if len(shapes[0]) != 2:
            raise Obstacle(f"it needs an input of 2 axes, but gets the shape {shapes[0]}")
        (steps, features), width = shapes[0], self.gates * self.units
        kernels = {"kernel": (features, width), "recurrent_kernel": (self.units, width)}
        return Result(
            (steps, self.units) if self.return_sequences else (self.units,),
            kernels | ({"bias": self.bias_shape} if self.use_bias else {}),
        )


class SimpleRNN(Recurrent):
    gates: ClassVar = 1


class Gated(Recurrent):
    recurrent_activation: _Function = "sigmoid"
    implementation: Literal[1, 2] = 2


class LSTM(Gated):
    gates: ClassVar = 4

    unit_forget_bias: Flag = True


class GRU(Gated):
    gates: ClassVar = 3

    reset_after: Flag = True

    @property
    def bias_shape(self) -> Shape:
        return (2, 3 * self.units) if self.reset_after else (3 * self.units,)


_LAYERS: dict[str, type[Recurrent]] = {kind.__name__: kind for kind in (SimpleRNN, GRU, LSTM)}


def _wrapped_layer(value: Any) -> Recurrent:
    if not isinstance(value, dict) or value.get("class_name") not in _LAYERS:
        raise ValueError("is not a recurrent layer")
    kind = value["class_name"]
    layer = _LAYERS[kind].model_validate(value.get("config", {}) | {"layer_name": kind})
    if not layer.trainable:
        raise ValueError("is frozen")
    return layer


_Wrapped = Annotated[Recurrent, BeforeValidator(_wrapped_layer)]


class Bidirectional(Arguments):
    layer: _Wrapped
    backward_layer: _Wrapped | None = None
    merge_mode: Literal["concat", "sum", "mul", "ave"] = "concat"

    @property
    def return_sequences(self) -> bool:
        return self.layer.return_sequences

    @property
    def directions(self) -> dict[str, Recurrent]:
        """The two layers as Keras runs them. In a sequence, a masked step gives zeros."""
        turned = self.layer.model_copy(update={"go_backwards": not self.layer.go_backwards})
        layers = {"forward": self.layer, "backward": self.backward_layer or turned}
        zeros = {"zero_output_for_mask": self.return_sequences}
        return {name: layer.model_copy(update=zeros) for name, layer in layers.items()}

    def apply(self, *shapes: Shape) -> Result:
        results = {name: layer.apply(*shapes) for name, layer in self.directions.items()}
        first, second = (result.shape for result in results.values())
        if first[:-1] != second[:-1] or (self.merge_mode != "concat" and first != second):
            raise Obstacle("its layer and its backward_layer give shapes that do not fit")
        units = first[-1] + second[-1] if self.merge_mode == "concat" else first[-1]
        weights = {
            f"{name}_{role}": shape
            for name, result in results.items()
            for role, shape in result.weights.items()
        }
        return Result((*first[:-1], units), weights)
