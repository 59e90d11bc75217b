"""Converts a tensor operation, such as `x + y` or `tf.reduce_mean(x, 1)`, to a layer."""

from typing import Any, NoReturn

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.calls import Call, calls_in
from tasks_data.models.keras_names import (
    BINARY_FUNCTIONS,
    REDUCTIONS,
    UNARY_FUNCTIONS,
    canonical_name,
)

Entry = dict[str, Any]
"""An item of `model_config`, without its name and inputs."""

_KERAS_3_MODULES = ("keras.ops", "keras.src.ops", "keras.src.activations", "keras.activations")
_SYNONYMS = {
    **{"absolute": "abs", "concat": "concatenate", "exp": "exponential", "pow": "power"},
    **{"truediv": "divide", "truedivide": "divide", "hardswish": "hard_silu"},
    **{"hardsilu": "hard_silu", "logsoftmax": "log_softmax", "amax": "max", "amin": "min"},
}
_OPERAND_OPTIONS = ("x", "x1", "y", "x2", "b")
_MERGES = ("add", "maximum", "minimum", "multiply", "subtract")
_ACTIVATIONS = (
    *("elu", "exponential", "gelu", "log_softmax", "mish", "relu6", "selu", "sigmoid", "silu"),
    *("softplus", "softsign", "swish", "tanh"),
)
_WHOLE_AXIS = [None, None, None]


def is_operation(call: Call) -> bool:
    """In an .h5 file of Keras 3, only its config tells the operation Add from the layer."""
    if call.kind in ("TFOpLambda", "SlicingOpLambda"):
        return True
    if module := call.layer.get("module"):
        return str(module).startswith(_KERAS_3_MODULES)
    return "trainable" not in call.layer["config"] and call.kind != "InputLayer"


def function_name(call: Call) -> str:
    """One name for the operation in TensorFlow and in Keras 3."""
    name = canonical_name(str(call.layer["config"].get("function", call.kind)).rpartition(".")[2])
    return _SYNONYMS.get(name, name.removeprefix("reduce"))


def operands(call: Call) -> list[Any]:
    return [*call.arguments, *(call.options[k] for k in _OPERAND_OPTIONS if k in call.options)]


def convert_operation(call: Call) -> Entry | None:
    """The layer, or None for an operation that changes nothing."""
    config = {k: v for k, v in call.layer["config"].items() if k not in ("function", "dtype")}
    options = {
        key: value
        for key, value in (config | call.options).items()
        if key not in ("name", "trainable", *_OPERAND_OPTIONS) and value is not None
    }
    entry = _convert(call, function_name(call), options)
    if lost := [key for key, value in options.items() if value]:
        _refuse(call, f"has {lost[0]}=, which a task cannot hold")
    return entry


def binary_entry(function: str, first: Any, second: Any) -> Entry:
    """The layer for a function of two tensors, or of a tensor and a constant."""
    entry = {"layer_name": "Operator", "function": function}
    if not isinstance(first, Call):
        return entry | {"constant": first, "constant_first": True}
    if not isinstance(second, Call):
        return entry | {"constant": second}
    return {"layer_name": function.title()} if function in _MERGES else entry


def _convert(call: Call, name: str, options: dict[str, Any]) -> Entry | None:
    """Removes from `options` those that the layer holds."""
    given = operands(call)
    if name in BINARY_FUNCTIONS:
        if sum(isinstance(part, Call) for part in given) != len(call.inputs):
            _refuse(call, "takes a list of tensors")
        is_transposed = options.pop("transpose_b", False)
        return binary_entry("matmul_transposed" if is_transposed else name, *given)
    if name == "concatenate":
        if not all(isinstance(part, Call) for part in given[0]) or not options.get("axis"):
            _refuse(call, "joins a constant, or joins along the batch's axis")
        return {"layer_name": "Concatenate", "axis": options.pop("axis")}
    if len(call.inputs) > 1 and name in ("getitem", "reshape"):
        _refuse(call, "has an index or a shape that is a tensor. Give numbers")
    if name in UNARY_FUNCTIONS:
        return {"layer_name": "Operator", "function": name}
    if name in REDUCTIONS:
        keepdims = options.pop("keepdims", False)
        reduction = {"function": name, "axis": _axis(call, options), "keepdims": keepdims}
        return {"layer_name": "Reduce"} | reduction
    if name in ("identity", "converttotensor") or (name == "cast" and _casts_to_float(call)):
        options.pop("dtype", None)
        return {"layer_name": "Rescaling", "scale": 1} if name == "cast" else None
    entry = _activation(name, options) or _rearrangement(call, name, options)
    if entry is None:
        _refuse(call, "is not among the tensor operations that a task can hold")
    return entry


def _casts_to_float(call: Call) -> bool:
    return bool((call.options.get("dtype") or call.layer["config"].get("dtype")) == "float32")


def _activation(name: str, options: dict[str, Any]) -> Entry | None:
    if name == "gelu" and options.pop("approximate", False):
        return {"layer_name": "Operator", "function": "gelu_tanh"}
    if name == "relu":
        keys = [key for key in ("max_value", "negative_slope", "threshold") if key in options]
        return {"layer_name": "ReLU"} | {key: options.pop(key) for key in keys}
    if name == "leakyrelu":
        slope = options.pop("alpha", options.pop("negative_slope", 0.2))
        return {"layer_name": "LeakyReLU", "alpha": slope}
    if name == "softmax":
        return {"layer_name": "Softmax", "axis": options.pop("axis", -1)}
    for key, usual in (("alpha", 1), ("beta", 1), ("axis", -1)):
        if name in _ACTIVATIONS and options.get(key) == usual:
            del options[key]
    if name in _ACTIVATIONS:
        options.update(dict.fromkeys(options, True))  # Any other value counts, even 0.
        return {"layer_name": "Activation", "activation": name}
    return None


def _rearrangement(call: Call, name: str, options: dict[str, Any]) -> Entry | None:
    if name == "getitem":
        index = options.pop("slice_spec") if "slice_spec" in options else call.arguments[1]
        return {"layer_name": "Slice", "index": _example_index(call, index)}
    if name in ("expanddims", "squeeze"):
        axis, part = _axis(call, options), None if name == "expanddims" else 0
        if len(axis) > 1:
            _refuse(call, "has several axes. Give one at a time")
        before, after = [_WHOLE_AXIS] * (axis[0] - 1), [_WHOLE_AXIS] * (-axis[0] - 1)
        index = [*before, part] if axis[0] > 0 else ["...", part, *after]
        return {"layer_name": "Slice", "index": index}
    if name == "reshape":
        batch, *shape = options.pop("shape", None) or options.pop("newshape")
        if batch != -1:
            _refuse(call, "fixes the batch's size. Begin its shape with -1")
        return {"layer_name": "Reshape", "target_shape": shape}
    if name == "transpose":
        batch, *order = options.pop("perm", None) or options.pop("axes", None) or [-1]
        if batch != 0:
            _refuse(call, "moves the batch's axis")
        return {"layer_name": "Permute", "dims": [axis % (len(order) + 1) for axis in order]}
    return None


def _axis(call: Call, options: dict[str, Any]) -> list[int]:
    axis = options.pop("axis", 0)
    axes = axis if isinstance(axis, list) else [axis]
    if 0 in axes or any(calls_in(axes)):
        _refuse(call, "needs an axis, and not the batch's")
    return axes


def _example_index(call: Call, index: Any) -> list[Any]:
    parts = [
        [part["start"], part["stop"], part["step"]] if isinstance(part, dict) else part
        for part in (index if isinstance(index, list) else [index])
    ]
    if any(isinstance(part, list) for part in (index if isinstance(index, list) else ())):
        _refuse(call, "has a list as an index. Give numbers and slices")
    if parts[0] not in ("...", _WHOLE_AXIS):
        _refuse(call, "picks from the batch's axis")
    return parts if parts[0] == "..." else parts[1:]


def _refuse(call: Call, reason: str) -> NoReturn:
    function = call.layer["config"].get("function", call.kind)
    raise InputError(f"the operation {call.name} ({function}) {reason}")
