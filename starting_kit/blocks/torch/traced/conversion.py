"""Converts between the blocks' inputs and the batches that a dataset gives a model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from starting_kit.blocks.adapter import Inputs
from starting_kit.blocks.torch.modes import any_weight
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.torch.layouts import from_keras, input_layout, to_keras


def to_inputs(batch: Any) -> Inputs:
    """From a tensor, or from a `Batch` or a list of PyTorch Geometric's graphs."""
    if isinstance(batch, Tensor):
        return to_keras(batch.detach(), input_layout(batch.ndim - 1)).cpu().contiguous().numpy()
    graphs = batch if isinstance(batch, list) else batch.to_data_list()
    return Graphs.from_graphs(map(_to_graph, graphs))


def _to_graph(data: Any) -> Graph:
    edge_attr = None if data.edge_attr is None else data.edge_attr.cpu().numpy()
    return Graph(data.x.cpu().numpy(), data.edge_index.cpu().numpy(), edge_attr)


def to_batch(model: nn.Module, inputs: Inputs, *, is_integer: bool) -> Any:
    """A copy of the inputs on the model's device. A tensor is contiguous, so `view` works."""
    weight = any_weight(model)
    if isinstance(inputs, Graphs):
        from tasks_data.torch import graph_dataset

        graphs = graph_dataset.to_batch(inputs).to(weight.device)
        return graphs.apply(lambda t: t.to(weight.dtype) if t.is_floating_point() else t)
    batch = torch.from_numpy(np.array(inputs))
    batch = batch.to(weight.device, torch.int64 if is_integer else weight.dtype)
    return from_keras(batch, input_layout(batch.ndim - 1)).contiguous()
