"""The typed arguments of each allowed layer, by its name."""

import re

from tasks_data.models.keras_names import ALLOWED_LAYERS, MERGING_LAYERS
from tasks_data.models.layer_specs import (
    activations,
    attention,
    convolutions,
    core,
    merging,
    noise,
    normalization,
    operators,
    pooling,
    recurrent,
    reshaping,
)
from tasks_data.models.layer_specs.base import Arguments

_TYPES: list[type[Arguments]] = [
    *(activations.Activation, activations.ELU, activations.LeakyReLU, activations.PReLU),
    *(activations.ReLU, activations.Softmax),
    *(convolutions.Conv, convolutions.ConvTranspose),
    *(convolutions.DepthwiseConv, convolutions.SeparableConv),
    *(core.ActivityRegularization, core.Dense, core.Embedding, core.Rescaling),
    *(noise.AlphaDropout, noise.Dropout, noise.GaussianDropout, noise.GaussianNoise),
    *(noise.SpatialDropout, merging.Concatenate),
    *(normalization.BatchNormalization, normalization.GroupNormalization),
    *(normalization.LayerNormalization, normalization.Normalization, core.Masking),
    *(attention.AdditiveAttention, attention.Attention, attention.MultiHeadAttention),
    *(recurrent.Bidirectional, recurrent.GRU, recurrent.LSTM, recurrent.SimpleRNN),
    *(operators.Operator, operators.Reduce, operators.Slice),
    *(pooling.AveragePooling, pooling.GlobalAveragePooling),
    *(pooling.GlobalMaxPooling, pooling.MaxPooling),
    *(reshaping.Cropping, reshaping.Cropping2D, reshaping.Flatten, reshaping.Permute),
    *(reshaping.Reshape, reshaping.UpSampling, reshaping.ZeroPadding),
]
_BY_NAME = dict.fromkeys(MERGING_LAYERS, merging.Elementwise) | {t.__name__: t for t in _TYPES}


def full_name(kind: str) -> str:
    """The name of Keras's class: MaxPooling2D for MaxPool2D, and Conv2D for Convolution2D."""
    kind = kind.replace("Convolution", "Conv").replace("Avg", "Average")
    return re.sub(r"Pool(?=\d)", "Pooling", kind)


def _type_of(name: str) -> type[Arguments]:
    return _BY_NAME.get(name) or _BY_NAME[re.sub(r"\dD", "", name)]


ARGUMENT_TYPES = {kind: _type_of(full_name(kind)) for kind in ALLOWED_LAYERS}
