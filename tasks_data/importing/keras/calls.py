"""Turns a model's description into one flat list of calls, with nested models written out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.description import Description, is_model

MASK_OPTIONS = ("mask", "query_mask", "value_mask", "key_mask")


@dataclass(eq=False, repr=False)
class Call:
    """One use of a layer or a tensor operation. In its arguments, a call stands for its output."""

    layer: Description
    arguments: list[Any]
    options: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.layer["class_name"])

    @property
    def name(self) -> str:
        return str(self.layer["config"]["name"])

    @property
    def inputs(self) -> list["Call"]:
        """The calls whose outputs it takes, other than as masks."""
        options = [value for key, value in self.options.items() if key not in MASK_OPTIONS]
        return list(calls_in([self.arguments, options]))


def calls_in(value: Any) -> Iterator[Call]:
    if isinstance(value, Call):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from calls_in(part)


def flat_calls(model: Description) -> list[Call]:
    """The input first, and then the calls that lead to the output, each after its inputs."""
    start = Call({"class_name": "InputLayer", "config": {"name": "input"}}, [], {})
    calls = [start]
    outputs = _add_model(model, [start], calls)
    if len(outputs) != 1 or outputs == [start]:
        raise InputError("a model needs one input, some layers and one output")
    needed = set(outputs)
    for call in reversed(calls):
        if call in needed:
            needed.update(call.inputs)
    return [call for call in calls if call in needed]


def _add_model(model: Description, inputs: Sequence[Call], calls: list[Call]) -> list[Call]:
    """Appends the model's calls, and returns its outputs."""
    config = model["config"]
    layers = [layer for layer in config["layers"] if layer["class_name"] != "InputLayer"]
    if "output_layers" not in config:
        for layer in layers:
            inputs = _add_call(Call(layer, [*inputs], {}), calls)
        return [*inputs]
    starts = [name for name, _, _ in _references(config["input_layers"])]
    if len(starts) != len(inputs):
        raise InputError("a model needs one input, some layers and one output")
    uses = {layer["config"]["name"]: layer["inbound_nodes"] for layer in layers}
    outputs = {(name, 0): [call] for name, call in zip(starts, inputs, strict=True)}

    def key(name: str, use: int) -> tuple[str, int]:
        # The number of a nested model's first use differs between versions of Keras.
        return name, use if len(uses.get(name, ())) > 1 else 0

    def resolve(value: Any) -> Any:
        if reference := _reference(value):
            name, use, index = reference
            if index >= len(outputs[key(name, use)]):
                raise InputError(
                    f"it uses a second output of the layer {name}, such as a state or attention "
                    "scores, and a task's layer has only its first"
                )
            return outputs[key(name, use)][index]
        if isinstance(value, dict):
            return {name: resolve(part) for name, part in value.items()}
        return [resolve(part) for part in value] if isinstance(value, list) else value

    pending = [(layer, use) for layer in layers for use in range(len(layer["inbound_nodes"]))]
    while pending:
        waiting = []
        for layer, use in pending:
            if use and (layer.get("weights") or is_model(layer)):
                raise InputError(
                    f"the layer {layer['config']['name']} is used twice, and a task cannot share "
                    "weights or a nested model between two places"
                )
            given = _arguments(layer["inbound_nodes"][use])
            if all(key(name, n) in outputs for name, n, _ in _references(given)):
                outputs[layer["config"]["name"], use] = _add_call(
                    Call(layer, *resolve(given)), calls
                )
            else:
                waiting.append((layer, use))
        if len(waiting) == len(pending):
            raise InputError(f"the layer {waiting[0][0]['config']['name']} lacks an input")
        pending = waiting
    return [resolve(list(reference)) for reference in _references(config["output_layers"])]


def _add_call(call: Call, calls: list[Call]) -> list[Call]:
    if not is_model(call.layer):
        calls.append(call)
        return [call]
    if call.options.get("training"):
        raise InputError(f"the model {call.name} is called with training=True, which is lost")
    if call.arguments and isinstance(call.arguments[0], dict):
        raise InputError(f"the model {call.name} takes a dict of inputs. Give it a list")
    inputs = call.inputs
    if masks := list(calls_in(call.options.get("mask"))):
        if len(inputs) > 1:
            raise InputError(f"the model {call.name} takes several inputs and a mask")
        passing = {"class_name": "Identity", "config": {"name": call.name, "trainable": True}}
        inputs = _add_call(Call(passing, inputs, {"mask": masks[0]}), calls)
    return _add_model(call.layer, inputs, calls)


def _arguments(node: Any) -> list[Any]:
    """The positional and the keyword arguments of one entry of `inbound_nodes`.

    Keras 2 lists the first argument's tensors, each with all the other arguments as keywords.
    """
    if isinstance(node, dict):
        return [node["args"], node["kwargs"]]
    parts = [node] if isinstance(node[0], str) else node
    first = [part[2] if part[0] == "_CONSTANT_VALUE" else part[:3] for part in parts]
    return [first if len(first) == 1 else [first], parts[0][3] if len(parts[0]) > 3 else {}]


def _reference(value: Any) -> tuple[str, int, int] | None:
    """A tensor's layer, which use of that layer, and which of its outputs."""
    if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
        value = value["config"]["keras_history"]
    is_reference = isinstance(value, list) and list(map(type, value)) == [str, int, int]
    return (value[0], value[1], value[2]) if is_reference and value[0] != "..." else None


def _references(value: Any) -> list[tuple[str, int, int]]:
    if reference := _reference(value):
        return [reference]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [reference for part in parts for reference in _references(part)]
