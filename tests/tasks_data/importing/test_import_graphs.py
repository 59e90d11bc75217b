"""Importing a user's own graph networks, with datasets of PyTorch Geometric."""

import itertools
import runpy

import pytest

from tasks_data.base.errors import InputError
from tasks_data.importing import import_task
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import open_tasks
from tests.support.environments import require_torch, require_torch_geometric

torch = require_torch()
require_torch_geometric()

from torch_geometric.data import Batch, Data  # noqa: E402

from tasks_data.importing.torch.graph_data import GraphData, holds_graphs  # noqa: E402
from tasks_data.torch.dataset import load_dataset  # noqa: E402
from tasks_data.torch.model import load_model  # noqa: E402

CODE = """
from torch import nn
from torch_geometric.nn import GINEConv, global_mean_pool

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.atoms = nn.Embedding(4, width)
        self.conv = GINEConv(nn.Linear(width, width), edge_dim=2)
        self.out = nn.Linear(width, 2)

    def forward(self, x, edge_index, edge_attr, batch):
        x = self.conv(self.atoms(x[:, 0]), edge_index, edge_attr).relu()
        return self.out(global_mean_pool(x, batch))
"""


def molecules(count):
    torch.manual_seed(count)
    return [
        Data(
            x=torch.randint(4, (size, 1)),
            edge_index=torch.randint(size, (2, 2 * size - 2)),
            edge_attr=torch.rand(2 * size - 2, 2),
            y=torch.tensor([size % 2]),
            smiles="C" * size,
        )
        for size in range(1, count + 1)
    ]


@pytest.mark.slow
def test_a_network_that_takes_separate_tensors_keeps_its_logits(tmp_path):
    (tmp_path / "models.py").write_text(CODE)
    net, train = runpy.run_path(tmp_path / "models.py")["Net"], molecules(12)
    table = [{"model": net(width), "width": width} for width in (3, 5)]
    factory = f"{tmp_path}/models.py:Net"
    folder = import_task(table, tmp_path / "out", name="mine", train=train, factory=factory)

    with open_tasks(folder) as (task,), decoded(task) as data:
        (batch, labels), model = load_dataset(data)[:], load_model(task.models["model_1"])
    given = Batch.from_data_list([train[size - 1] for size in batch.ptr.diff()])
    tensors = given.x, given.edge_index, given.edge_attr, given.batch
    torch.testing.assert_close(model(batch), table[1]["model"](*tensors))
    torch.testing.assert_close(model(*tensors), model(batch))
    torch.testing.assert_close(labels, given.y)
    assert not table[1]["model"]._forward_pre_hooks


def test_labels_may_be_in_the_graphs_beside_each_or_in_a_list():
    graphs, labels = molecules(5), [1, 0, 1, 0, 1]
    for examples in (graphs, list(zip(graphs, labels, strict=True)), (graphs, labels)):
        assert holds_graphs("train", examples)
        found, found_labels = GraphData({"train": examples}).parts["train"]
        assert [len(graph.x) % 2 for graph in found] == found_labels.tolist()
        assert sorted(len(graph.x) for graph in found) == [1, 2, 3, 4, 5]
    assert not holds_graphs("train", (torch.zeros(5, 2), labels))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edge_weight": torch.ones(4)}, "graph 2: a task keeps only .* and it has edge_weight"),
        ({"x": None}, "graph 2: it has no node features"),
        ({"y": None}, "graph 2: it has no label"),
        ({"edge_index": torch.full((2, 4), 3)}, "graph 2: an edge names node 3"),
        ({"edge_index": torch.full((2, 4), 2**32)}, "graph 2: it has an integer that does not fit"),
        ({"x": torch.zeros(3, 1)}, "item 2 is a graph with 1 float32 features"),
        ({"y": torch.tensor([-1])}, "labels must be the numbers of the logits"),
        ({"y": torch.tensor([0, 1, 1])}, "graph 2: its label has 3 values"),
    ],
)
def test_what_a_task_cannot_keep_is_refused(change, message):
    graphs = molecules(4)
    graphs[2].update(change)
    with pytest.raises(InputError, match=message):
        GraphData({"train": graphs})


def test_a_set_with_a_random_transform_is_refused():
    class Shifting(list):
        shifts = itertools.count()

        def __getitem__(self, index):
            graph = super().__getitem__(index).clone()
            return graph.update({"x": graph.x + next(self.shifts)})

    with pytest.raises(InputError, match="without random transforms"):
        GraphData({"train": Shifting(molecules(3))})
