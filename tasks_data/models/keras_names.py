"""The Keras names that a config.json may use. Keras would look up or import any other."""

import re
from typing import Any

_SPATIAL = (
    "AveragePooling AvgPool Conv Convolution Cropping GlobalAveragePooling GlobalAvgPool "
    "GlobalMaxPool GlobalMaxPooling MaxPool MaxPooling SpatialDropout UpSampling ZeroPadding"
)
_OTHER = (
    "Activation ActivityRegularization AlphaDropout BatchNormalization Conv2DTranspose Dense "
    "DepthwiseConv2D Dropout ELU Embedding Flatten GaussianDropout GaussianNoise "
    "GroupNormalization LayerNormalization LeakyReLU Masking Normalization PReLU Permute ReLU "
    "Rescaling Reshape SeparableConv1D SeparableConv2D Softmax"
)
MERGING_LAYERS = frozenset(
    ["Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract"]
)
ATTENTION_LAYERS = frozenset(["AdditiveAttention", "Attention", "MultiHeadAttention"])
RECURRENT_LAYERS = frozenset(["GRU", "LSTM", "SimpleRNN"])
OWN_LAYERS = frozenset(["Operator", "Reduce", "Slice"])
"""Ours, for the tensor operations that Keras has no layer for."""
ALLOWED_LAYERS = MERGING_LAYERS.union(
    ATTENTION_LAYERS | RECURRENT_LAYERS | OWN_LAYERS | {"Bidirectional"},
    (f"{name}{rank}D" for name in _SPATIAL.split() for rank in (1, 2, 3)),
    _OTHER.split(),
)

# The `function` of an Operator or a Reduce.
UNARY_FUNCTIONS = (
    *("abs", "cos", "gelu_tanh", "hard_silu", "log", "negative", "rsqrt", "sin", "sqrt", "square"),
)
BINARY_FUNCTIONS = (
    *("add", "divide", "matmul", "matmul_transposed", "maximum", "minimum", "multiply", "power"),
    "subtract",
)
REDUCTIONS = ("max", "mean", "min", "sum")

# By the last word of an argument's key. Keras has several spellings of each (he_normal, HeNormal).
_OBJECTS = {
    "activation": (
        "elu exponential gelu hardsigmoid leakyrelu linear logsoftmax mish prelu relu relu6 selu "
        "sigmoid silu softmax softplus softsign swish tanh thresholdedrelu"
    ),
    "initializer": (
        "constant glorotnormal glorotuniform henormal heuniform identity lecunnormal lecununiform "
        "normal one ones orthogonal randomnormal randomuniform truncatednormal uniform "
        "variancescaling zero zeros"
    ),
    "function": " ".join((*UNARY_FUNCTIONS, *BINARY_FUNCTIONS, *REDUCTIONS)).replace("_", ""),
    "layer": "gru lstm simplernn",
    "regularizer": "l1 l2 l1l2 orthogonalregularizer",
    "constraint": "maxnorm minmaxnorm nonneg radialconstraint unitnorm",
    "dtype": "bfloat16 float float16 float32 float64 int32 mixedbfloat16 mixedfloat16 policy",
}


def find_disallowed_name(key: str, value: Any) -> str | None:
    """The first thing in a layer's argument that is neither plain data nor built into Keras."""
    known = _OBJECTS.get(key.rpartition("_")[2], "").split()
    if isinstance(value, list):
        return next(filter(None, (find_disallowed_name(key, item) for item in value)), None)
    if isinstance(value, dict):
        name, config = value.get("class_name"), value.get("config", {})
        if others := sorted(value.keys() - {"class_name", "config"}):
            return f"the key {others[0]!r}"
        if canonical_name(str(name)) not in known or not isinstance(config, dict):
            return repr(name)
        return next(filter(None, (find_disallowed_name(*pair) for pair in config.items())), None)
    if isinstance(value, str) and known and canonical_name(value) not in known:
        return repr(value)
    return None


def canonical_name(name: str) -> str:
    """One form for all of Keras's spellings of a name, such as he_normal and HeNormal."""
    return re.sub("v[12]$", "", name.replace("_", "").lower())
