"""The network that the factories gcn and gin share: convolutions, a readout, and a linear head."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import aggr

_READOUTS = {"mean": aggr.MeanAggregation, "sum": aggr.SumAggregation, "max": aggr.MaxAggregation}


def layer_widths(width: int, depth: int, widening: float) -> list[int]:
    return [max(1, round(width * widening**layer)) for layer in range(depth)]


class GraphClassifier(nn.Module):
    """Gives a row of logits for each graph, as `model(batch)` or `model(x, edge_index, batch)`.

    Each of `convs` is followed by its members of `norms` and `activations`, and by dropout.
    `readout` pools the nodes of each graph, and `head` is the last layer.
    """

    def __init__(
        self,
        convolution: Callable[[int, int], nn.Module],
        widths: list[int],
        classes: int,
        batch_norm: bool,
        dropout: float,
        readout: str,
    ) -> None:
        super().__init__()
        if readout not in _READOUTS:
            raise ValueError(f"readout must be one of {', '.join(_READOUTS)}, not {readout!r}")
        if len(widths) < 2:
            raise ValueError("depth must be 1 or more")
        norm = nn.BatchNorm1d if batch_norm else nn.Identity
        self.convs = nn.ModuleList(convolution(*pair) for pair in pairwise(widths))
        self.norms = nn.ModuleList(norm(width) for width in widths[1:])
        self.activations = nn.ModuleList(nn.ReLU() for _ in widths[1:])
        self.dropout = nn.Dropout(dropout)
        self.readout = _READOUTS[readout]()
        self.head = nn.Linear(widths[-1], classes)

    def forward(
        self, x: Tensor | Data, edge_index: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        """Without `batch`, the graph of each node, all nodes are of one graph."""
        if isinstance(x, Data):
            x, edge_index, batch = x.x, x.edge_index, x.batch
        if edge_index is None:
            raise TypeError(
                "A graph network is called as model(batch) or model(x, edge_index, batch)."
            )
        for conv, norm, activation in zip(self.convs, self.norms, self.activations, strict=True):
            x = self.dropout(activation(norm(conv(x, edge_index))))
        logits: Tensor = self.head(self.readout(x, batch))
        return logits
