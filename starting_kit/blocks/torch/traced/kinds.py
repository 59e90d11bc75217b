"""What the class of a module says about it. Imports none of the libraries that it names."""

from torch import nn

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
TRANSPOSED_CONVOLUTIONS = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)

_CHANNELS_FIRST = {"_ConvNd", "_NormBase", "GroupNorm", "LayerNorm2d"}
_CHANNELS_LAST = {"Linear", "LayerNorm", "RMSNorm", "Embedding", "MultiheadAttention", "RNNBase"}
_GRAPH_LAYERS = {"MessagePassing", "Aggregation"}


def is_one_layer(module: nn.Module) -> bool:
    """Whether the module counts as one layer even if it calls others."""
    return bool(_class_names(module) & (_CHANNELS_FIRST | _CHANNELS_LAST | _GRAPH_LAYERS))


def has_channels_first(module: nn.Module) -> bool | None:
    """Whether the module takes and gives channels right after the batch, or None if unknown."""
    names = _class_names(module)
    if names & _CHANNELS_FIRST:
        return True
    return False if names & _CHANNELS_LAST else None


def _class_names(module: nn.Module) -> set[str]:
    return {cls.__name__ for cls in type(module).__mro__}
