"""Graphs and graph networks as a PyTorch submission sees them."""

import pickle
import shutil

import numpy as np
import pytest

from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.graphs import Graph, Graphs
from tests.support.environments import require_torch, require_torch_geometric

torch = require_torch()
require_torch_geometric()

from torch_geometric.data import Batch, Data  # noqa: E402
from torch_geometric.loader import DataLoader  # noqa: E402

from tasks_data.torch.dataset import load_dataset  # noqa: E402
from tasks_data.torch.factories import gcn, gin  # noqa: E402

rng = np.random.default_rng(0)
GRAPHS = [
    Graph(
        rng.random((nodes, 3), np.float32),
        rng.integers(nodes, size=(2, edges), dtype=np.int32),
        rng.integers(5, size=edges, dtype=np.int32),
    )
    for nodes, edges in [(4, 6), (1, 0), (7, 9), (3, 0), (5, 12)]
]
LABELS = np.array([1, 0, 2, 2, 1])
DATA = [
    Data(*map(torch.tensor, (x, edges.astype(np.int64), kinds.astype(np.int64), [int(label)])))
    for (x, edges, kinds), label in zip(GRAPHS, LABELS, strict=True)
]


@pytest.fixture
def dataset(tmp_path):
    write_decoded(tmp_path / "decoded", Graphs.from_graphs(GRAPHS), LABELS)
    dataset = load_dataset(tmp_path / "decoded")
    shutil.rmtree(tmp_path / "decoded")
    return dataset


def assert_same(found, expected):
    assert type(found) is type(expected)
    torch.testing.assert_close(found.to_dict(), expected.to_dict(), rtol=0, atol=0)


def test_items_are_data_objects_with_their_labels(dataset):
    for (data, label), expected in zip(dataset, DATA, strict=True):
        assert_same(data, expected)
        torch.testing.assert_close(label, expected.y[0])
    assert_same(dataset[torch.tensor(-1)][0], DATA[-1])
    assert_same(pickle.loads(pickle.dumps(dataset))[2][0], DATA[2])


@pytest.mark.parametrize(
    "index", [slice(1, 4), slice(None, None, -2), [4, 0, 4], torch.tensor([3]), LABELS == 2]
)
def test_a_batch_is_what_pytorch_geometric_collates(dataset, index):
    rows = np.arange(5)[index.numpy() if torch.is_tensor(index) else index]
    batch, labels = dataset[index]

    assert_same(batch, Batch.from_data_list([DATA[row] for row in rows]))
    torch.testing.assert_close(labels, torch.tensor(LABELS[rows]))
    assert batch.num_graphs == len(batch) == len(rows)
    for data, row in zip(batch.clone().to_data_list(), rows, strict=True):
        assert_same(data, DATA[row])


def test_the_loader_of_pytorch_geometric_gives_the_same_batches(dataset):
    for ours, theirs in zip(dataset.batches(2), DataLoader(dataset, batch_size=2), strict=True):
        assert_same(ours[0], theirs[0])
        torch.testing.assert_close(ours[1], theirs[1])


def test_changing_an_item_does_not_change_the_set(dataset):
    for data, label in (dataset[0], dataset[:2]):
        for tensor in (*data.to_dict().values(), label):
            tensor.zero_()
    assert_same(dataset[0][0], DATA[0])
    assert_same(dataset[:2][0], Batch.from_data_list(DATA[:2]))


@pytest.mark.parametrize("readout", ["mean", "sum", "max"])
@pytest.mark.parametrize("family", [gcn, gin])
def test_a_graph_has_the_same_logits_alone_and_in_a_batch(dataset, family, readout):
    model = family.build(3, 4, width=8, depth=2, dropout=0.5, readout=readout).eval()
    batch, _ = dataset[:]
    logits = model(batch)

    assert logits.shape == (5, 4)
    torch.testing.assert_close(model(batch.x, batch.edge_index, batch.batch), logits)
    torch.testing.assert_close(torch.cat([model(data) for data, _ in dataset]), logits)


def test_the_networks_compute_their_papers_formulas():
    x = torch.rand(3, 2)
    adjacency = torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    edge_index, looped = adjacency.nonzero().T, adjacency + torch.eye(3)
    scale = looped.sum(1).rsqrt().diag()

    model = gcn.build(2, 3, width=16).eval()
    nodes = scale @ looped @ scale @ x @ model.convs[0].lin.weight.T + model.convs[0].bias
    torch.testing.assert_close(model(x, edge_index)[0], model.head(nodes.relu().mean(0)))
    model = gin.build(2, 3, width=16, batch_norm=False).eval()
    nodes = model.convs[0].nn(looped @ x)
    torch.testing.assert_close(model(x, edge_index)[0], model.head(nodes.relu().sum(0)))
