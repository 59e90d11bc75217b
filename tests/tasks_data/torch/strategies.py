"""Hypothesis strategies that draw configs for the tests of the PyTorch builder."""

import math
import re

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from tasks_data.models.keras_names import (
    ALLOWED_LAYERS,
    ATTENTION_LAYERS,
    MERGING_LAYERS,
    RECURRENT_LAYERS,
    REDUCTIONS,
)
from tasks_data.models.layer_specs.specs import layer_specs
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import torch_obstacles
from tests.tasks_data.torch.configs import VOCABULARY, config, layer

FUNCTIONS = (
    "elu exponential gelu hard_sigmoid leaky_relu linear log_softmax mish relu relu6 selu sigmoid "
    "silu softmax softplus softsign swish tanh ELU LeakyReLU ReLU Softmax ThresholdedReLU"
)
ACTIVATIONS = [
    *FUNCTIONS.split(),
    None,
    {"class_name": "LeakyReLU", "config": {"alpha": 0.1}},
    {"class_name": "ReLU", "config": {"max_value": 1.0}},
    {"class_name": "Softmax", "config": {"axis": 1}},
]
_TOTAL_FUNCTIONS = ["abs", "cos", "gelu_tanh", "hard_silu", "negative", "sin", "square"]
_WITH_CONSTANT = [
    *("add", "divide", "matmul", "matmul_transposed", "maximum", "minimum", "multiply", "power"),
    "subtract",
]
_ON_SEQUENCES = {"Bidirectional", *RECURRENT_LAYERS}
one_of = st.sampled_from


def spatial_rank(kind):
    found = re.search(r"(\d)D", kind)
    return int(found[1]) if found else None


def shapes(rank=None):
    least, most = (rank, rank) if rank else (1, 4)
    return st.lists(one_of([4, 5, 6, 3, 7, 2, 1]), min_size=least, max_size=most)


def _per_axis(values, rank):
    return st.lists(values, min_size=rank, max_size=rank) | values


def _divisors(number):
    return [n for n in range(number, 0, -1) if number % n == 0]


def _axis(shape):
    return one_of([*range(-1, -len(shape) - 1, -1), *range(1, len(shape) + 1)])


def _axes(shape):
    lists = st.lists(_axis(shape), min_size=1, unique_by=lambda axis: axis % (len(shape) + 1))
    return _axis(shape) | lists


def _some(draw, **strategies):
    """Each argument is left to its default now and then."""
    return {key: draw(value) for key, value in strategies.items() if draw(one_of([1, 1, 1, 0]))}


def _convolution(draw, kind, shape, rank, data_format):
    channels = shape[0 if data_format == "channels_first" else -1]
    paddings = ["same", "valid", "SAME", *(["causal"] if rank == 1 else [])]
    arguments = {"kernel_size": draw(_per_axis(one_of([2, 3, 4, 1]), rank))}
    arguments |= _some(
        draw, padding=one_of(paddings), use_bias=st.booleans(), activation=one_of(ACTIVATIONS)
    )
    # TensorFlow takes only one stride for all axes of a depthwise kernel.
    is_depthwise, step = kind.startswith(("Depthwise", "Separable")), one_of([2, 3, 1])
    if draw(one_of([True, True, False])):
        arguments["strides"] = draw(step if is_depthwise else _per_axis(step, rank))
    else:
        arguments |= _some(draw, dilation_rate=step if "Trans" in kind else _per_axis(step, rank))
    if not kind.startswith("Depthwise"):
        arguments["filters"] = draw(st.integers(1, 4))
    if is_depthwise:
        arguments |= _some(draw, depth_multiplier=st.integers(1, 3))
    elif "Transpose" in kind:
        if draw(st.booleans()):
            strides = np.broadcast_to(arguments.get("strides", 1), 2)
            arguments["output_padding"] = [draw(st.integers(0, int(s) - 1)) for s in strides]
    elif draw(one_of([False, False, False, True])):
        arguments["groups"] = draw(one_of(_divisors(channels)))
        arguments["filters"] *= arguments["groups"]
    return arguments


def _spatial(draw, kind, shape, rank):
    has_format = rank > 1 or "Conv" in kind or "Pool" in kind
    formats = one_of(["channels_last", "channels_first", None])
    arguments = _some(draw, data_format=formats) if has_format else {}
    margin = one_of([1, 0, 2])
    pair = st.lists(margin, min_size=2, max_size=2) | margin
    margins = _per_axis(pair, rank).filter(lambda v: np.isscalar(v) or len(v) == rank)
    if "Conv" in kind:
        return arguments | _convolution(draw, kind, shape, rank, arguments.get("data_format"))
    if kind.startswith("Global"):
        return arguments | _some(draw, keepdims=st.booleans())
    if "Pool" in kind:
        sizes = _per_axis(one_of([3, 2, 4, 1, 5]), rank)
        strides = _per_axis(one_of([2, 1, 3]), rank) | st.none()
        paddings = one_of(["same", "valid"])
        return arguments | _some(draw, pool_size=sizes, strides=strides, padding=paddings)
    if kind.startswith("SpatialDropout"):
        return arguments | {"rate": 0.3}
    if kind.startswith("UpSampling"):
        sizes = st.integers(1, 3)
        arguments |= _some(draw, size=_per_axis(sizes, rank) if rank > 1 else sizes)
        modes = one_of(["bilinear", "nearest"])
        return arguments | (_some(draw, interpolation=modes) if rank == 2 else {})
    key = "cropping" if kind.startswith("Cropping") else "padding"
    return arguments | _some(draw, **{key: margins if rank > 1 else pair})


def _target_shape(draw, shape):
    size, target = math.prod(shape), []
    for _ in range(draw(st.integers(0, 3))):
        target.append(draw(one_of(_divisors(size))))
        size //= target[-1]
    return draw(st.permutations([*target, draw(one_of([size, -1]))]))


def _recurrent(draw, kind):
    flag, function = st.booleans(), one_of(["tanh", "relu", "sigmoid", "hard_sigmoid", None])
    if kind == "Bidirectional":
        inner = draw(one_of(sorted(RECURRENT_LAYERS)))
        wrapped = {"class_name": inner, "config": _recurrent(draw, inner)}
        return {"layer": wrapped} | _some(draw, merge_mode=one_of(["concat", "sum", "mul", "ave"]))
    flags = ["use_bias", "return_sequences", "go_backwards", "zero_output_for_mask"]
    options = dict.fromkeys([*flags, *(["reset_after"] if kind == "GRU" else [])], flag)
    if kind != "SimpleRNN":  # An unbounded gate squares the state at each step, until it overflows.
        options["recurrent_activation"] = one_of(["sigmoid", "hard_sigmoid", "tanh", "softsign"])
    rates = {"dropout": st.just(0.2), "recurrent_dropout": st.just(0.2)}
    return {"units": draw(st.integers(1, 3))} | _some(draw, activation=function, **options, **rates)


def _operator(draw, shape):
    """Its function is defined, and has a gradient, for any input."""
    function = draw(one_of([*_TOTAL_FUNCTIONS, *_WITH_CONSTANT]))
    if function in _TOTAL_FUNCTIONS:
        return {"function": function}
    if function.startswith("matmul"):
        return {"function": function, "constant": np.tri(shape[-1]).tolist()}
    constant = draw(one_of([2.5, np.linspace(0.5, 1, shape[-1]).tolist(), np.ones(shape).tolist()]))
    is_first = function == "power" or (function != "divide" and draw(st.booleans()))
    return {"function": function, "constant": constant, "constant_first": is_first}


def _other(draw, kind, shape):
    flag, slope = st.booleans(), one_of([0.1, 0, 1, 2.5, -0.5])
    normalizing = {"epsilon": one_of([0.1, 1e-3, 1e-5]), "center": flag, "scale": flag}
    axes = range(1, len(shape) + 1)
    match kind:
        case "Activation":
            return {"activation": draw(one_of(ACTIVATIONS))}
        case "ActivityRegularization":
            return _some(draw, l1=st.just(0.1), l2=st.just(0.2))
        case "AlphaDropout" | "GaussianDropout":
            return {"rate": draw(one_of([0.4, 0]))}
        case "BatchNormalization":
            return _some(draw, axis=_axes(shape), momentum=st.just(0.9), **normalizing)
        case "Dense":
            options = _some(draw, activation=one_of(ACTIVATIONS), use_bias=flag)
            return {"units": draw(st.integers(1, 5))} | options
        case "Dropout":
            noise = st.tuples(*(one_of([1, None, n]) for n in [None, *shape])).map(list)
            return {"rate": 0.5} | _some(draw, noise_shape=noise, seed=st.just(1))
        case "ELU" | "LeakyReLU":
            return _some(draw, alpha=slope)
        case "Embedding":
            sizes = {"input_dim": VOCABULARY, "output_dim": draw(st.integers(1, 4))}
            return sizes | _some(draw, mask_zero=flag)
        case "Flatten":
            return _some(draw, data_format=one_of(["channels_first", "channels_last"]))
        case "GaussianNoise":
            return {"stddev": 0.5}
        case "GroupNormalization":
            axis = draw(_axis(shape))
            groups = draw(one_of([*_divisors([None, *shape][axis])[::-1], -1]))
            return {"axis": axis, "groups": groups} | _some(draw, **normalizing)
        case "LayerNormalization":
            return _some(draw, axis=_axes(shape), **normalizing)
        case "Bidirectional" | "GRU" | "LSTM" | "SimpleRNN":
            return _recurrent(draw, kind)
        case "Masking":
            return _some(draw, mask_value=one_of([0.5, 0]))
        case "Normalization":
            axis = draw(_axis(shape))
            values = np.linspace(0.5, 2, [None, *shape][axis]).tolist()
            return {"axis": axis, "mean": values, "variance": 4} | _some(draw, invert=flag)
        case "Operator":
            return _operator(draw, shape)
        case "Reduce":
            keepdims = len(shape) == 1 or draw(flag)
            function = draw(one_of(REDUCTIONS))
            return {"function": function, "axis": draw(_axis(shape)), "keepdims": keepdims}
        case "Slice":
            return {"index": draw(one_of([[None, -1], [[0, None, 2]], ["...", [-1, None, None]]]))}
        case "PReLU":
            return _some(draw, shared_axes=one_of(axes) | st.lists(one_of(axes), unique=True))
        case "Permute":
            return {"dims": draw(st.permutations(axes))}
        case "ReLU":
            return _some(
                draw,
                max_value=one_of([1, 6, None, 0]),
                negative_slope=one_of([0.2, 0]),
                threshold=one_of([0, 0.5]),
            )
        case "Rescaling":
            numbers = slope | st.lists(slope, min_size=shape[-1], max_size=shape[-1])
            return {"scale": draw(numbers)} | _some(draw, offset=numbers)
        case "Reshape":
            return {"target_shape": _target_shape(draw, shape)}
        case "Softmax":
            return _some(draw, axis=_axes(shape))
    raise AssertionError(f"No strategy draws the arguments of {kind}.")


@st.composite
def layers(draw, kind, shape):
    """A layer of one input with ordinary arguments. Its window may not fit the shape."""
    rank = spatial_rank(kind)
    arguments = _spatial(draw, kind, shape, rank) if rank else _other(draw, kind, shape)
    return layer(kind, **arguments, **({} if draw(st.integers(0, 5)) < 5 else {"trainable": False}))


def _unchanged(rank, name, source="input"):
    """Keras's identity, after which PyTorch no longer holds an image channels-first."""
    return layer("Permute", dims=list(range(1, rank + 1)), name=name, inputs=[source])


@st.composite
def _merges(draw, kind):
    """Branches of different layouts and, where the layer allows it, of different shapes."""
    shape = draw(shapes())
    rank, axis = len(shape), draw(_axis(shape))
    branches = [_unchanged(rank, "same"), layer("ReLU", name="relu", inputs=["input"])]
    if kind != "Concatenate" and rank > 1:
        pooling = layer(f"GlobalMaxPooling{rank - 1}D", keepdims=draw(st.booleans()))
        branches.append(pooling | {"name": "pooled", "inputs": ["input"]})
    names = one_of([*(branch["name"] for branch in branches), "input"])
    inputs = draw(st.lists(names, min_size=2, max_size=2 if kind == "Subtract" else 4))
    merge = layer(kind, inputs=inputs, **({"axis": axis} if kind == "Concatenate" else {}))
    return config(shape, *(branch for branch in branches if branch["name"] in inputs), merge)


def _maybe_masked(draw, shape):
    """A config whose one layer gives a sequence named x, with or without a mask."""
    embedding = layer("Embedding", input_dim=VOCABULARY, output_dim=shape[-1], mask_zero=True)
    first = draw(one_of([embedding, layer("Masking"), _unchanged(2, "x")])) | {"name": "x"}
    if first["layer_name"] == "Embedding":
        return config(shape[:1], first, dtype="int32")
    return config(shape, first)


@st.composite
def _on_sequences(draw, kind):
    """A recurrent or an attention layer, whose input may have a mask."""
    shape, flag = draw(shapes(2)), st.booleans()
    described = _maybe_masked(draw, shape)
    if kind not in ATTENTION_LAYERS:
        described["model_config"].append(layer(kind, **_recurrent(draw, kind)))
        return described
    options = _some(draw, use_causal_mask=flag, zero_masked_scores=flag, dropout=st.just(0.1))
    if kind == "MultiHeadAttention":
        sizes = st.integers(1, 3)
        options |= {"num_heads": draw(sizes), "key_dim": draw(sizes)}
        options |= _some(
            draw, value_dim=sizes, output_shape=sizes, use_bias=flag, softmax_robust_masking=flag
        )
    else:
        modes = {"score_mode": one_of(["concat", "dot"])} if kind == "Attention" else {}
        options |= _some(draw, use_scale=flag, **modes)
    inputs = draw(st.lists(one_of(["x", "y"]), min_size=2, max_size=3))
    if "y" in inputs:
        described["model_config"].append(layer("Conv1D", filters=shape[1], kernel_size=1, name="y"))
    described["model_config"].append(layer(kind, inputs=inputs, **options))
    return described


@st.composite
def single_layers(draw, kind):
    """A model that is there to show one layer of this kind."""
    if kind in MERGING_LAYERS:
        return draw(_merges(kind))
    if kind in _ON_SEQUENCES | ATTENTION_LAYERS:
        return draw(_on_sequences(kind))
    rank = spatial_rank(kind)
    shape = draw(shapes(rank and rank + 1))
    before = [_unchanged(len(shape), "same")] if draw(one_of([False, False, True])) else []
    dtype = "int32" if kind == "Embedding" else "float32"
    return config(shape, *before, draw(layers(kind, shape)), dtype=dtype)


_ONE_INPUT = sorted(
    k for k in ALLOWED_LAYERS - MERGING_LAYERS - ATTENTION_LAYERS if k != "Embedding"
)
_WEIGHTED = [k for k in _ONE_INPUT if re.match("Conv|Dense|BatchN", k)]


def _output_shape(described, entries):
    """None where the last entry does not fit."""
    needed, kept = {entries[-1]["name"]}, []
    for entry in reversed(entries):
        if entry["name"] in needed:
            needed.update(entry["inputs"])
            kept.insert(0, entry)
    candidate = Architecture.model_validate(described | {"model_config": kept})
    if torch_obstacles(candidate):
        return None
    shape = layer_specs(candidate)[-1].output_shape
    return list(shape) if len(shape) <= 4 and math.prod(shape) < 3000 else None


@st.composite
def graphs(draw):
    """Layers on any earlier outputs, whose loose ends are joined for a last Dense."""
    has_ids = draw(one_of([False, False, True]))
    shape = draw(shapes(1 if has_ids else draw(one_of([3, 2, 1, 4]))))
    described = config(shape, dtype="int32" if has_ids else "float32")
    entries, known = [], {} if has_ids else {"input": shape}

    def attempt(entry, inputs):
        entry = entry | {"name": f"layer_{len(entries)}", "inputs": inputs}
        if output := _output_shape(described, [*entries, entry]):
            entries.append(entry)
            known[entry["name"]] = output

    for _ in range(draw(st.integers(1, 2)) * has_ids):
        attempt(draw(layers("Embedding", shape)), ["input"])
    for _ in range(draw(st.integers(4, 10))):
        source = draw(one_of(list(known)[::-1]))
        if draw(one_of([False, False, True])):
            alike = [name for name in known if len(known[name]) <= len(known[source])]
            others = draw(st.lists(one_of(alike), min_size=1, max_size=2))
            attempt(layer(draw(one_of(sorted(MERGING_LAYERS)))), [source, *others])
        else:
            kinds = draw(one_of([_WEIGHTED, _ONE_INPUT, _ONE_INPUT]))
            fitting = [k for k in kinds if spatial_rank(k) in (None, len(known[source]) - 1)]
            attempt(draw(layers(draw(one_of(fitting)), known[source])), [source])
    assume(entries)
    used = {source for entry in entries for source in entry["inputs"]}
    ends = draw(st.permutations([entry["name"] for entry in entries if entry["name"] not in used]))
    entries += [layer("Flatten", name=f"flat_{end}", inputs=[end]) for end in ends]
    if len(ends) > 1:
        entries.append(layer("Concatenate", inputs=[f"flat_{end}" for end in ends]))
    return described | {"model_config": [*entries, layer("Dense", units=3)]}
