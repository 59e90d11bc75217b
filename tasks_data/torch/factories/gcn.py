"""A graph convolutional network (Kipf and Welling, 2017) that classifies whole graphs."""

from torch import nn
from torch_geometric.nn import GCNConv

from tasks_data.torch.graph_classifier import GraphClassifier, layer_widths


def build(
    features: int,
    classes: int,
    width: int = 64,
    depth: int = 1,
    widening: float = 1,
    batch_norm: bool = False,
    dropout: float = 0,
    readout: str = "mean",
) -> nn.Module:
    """`depth` layers of `GCNConv`, on nodes with `features` numbers each."""
    widths = [features, *layer_widths(width, depth, widening)]
    return GraphClassifier(GCNConv, widths, classes, batch_norm, dropout, readout)
