"""A graph isomorphism network (Xu et al., 2019), with epsilon fixed at 0."""

from torch import nn
from torch_geometric.nn import GINConv

from tasks_data.torch.graph_classifier import GraphClassifier, layer_widths


def build(
    features: int,
    classes: int,
    width: int = 64,
    depth: int = 1,
    widening: float = 1,
    batch_norm: bool = True,
    dropout: float = 0,
    readout: str = "sum",
) -> nn.Module:
    """`depth` layers of `GINConv`, each around a perceptron of two layers."""

    def convolution(inputs: int, outputs: int) -> nn.Module:
        norm = nn.BatchNorm1d(outputs) if batch_norm else nn.Identity()
        layers = nn.Linear(inputs, outputs), norm, nn.ReLU(), nn.Linear(outputs, outputs)
        conv: nn.Module = GINConv(nn.Sequential(*layers))
        return conv

    widths = [features, *layer_widths(width, depth, widening)]
    return GraphClassifier(convolution, widths, classes, batch_norm, dropout, readout)
