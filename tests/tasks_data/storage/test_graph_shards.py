import numpy as np
import pytest

from tasks_data.base.errors import TaskError
from tasks_data.storage.decoded import LABELS_FILE, decode
from tasks_data.storage.decoded_graphs import map_graphs
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.storage.input_kind import InputKind
from tasks_data.storage.shards import read_examples, write_shard


def ring(nodes, features=2, edge_features=0, edges=None):
    rng = np.random.default_rng(nodes)
    edges = nodes if edges is None else edges
    return Graph(
        rng.random((nodes, features), np.float32),
        np.stack([np.arange(edges), (np.arange(edges) + 1) % max(nodes, 1)]).astype(np.int32),
        rng.random((edges, edge_features), np.float32) if edge_features else None,
    )


def shard(path, *graphs):
    write_shard(path, Graphs.from_graphs(graphs), np.arange(len(graphs)))
    return path


@pytest.mark.parametrize("edge_features", [0, 3])
def test_graphs_come_back_from_shards_as_they_were_written(tmp_path, edge_features):
    sizes = [(1, 0), (5, 5), (3, 0), (40, 12), (2, 2)]
    graphs = [ring(nodes, 2, edge_features, edges) for nodes, edges in sizes]
    shards = [shard(tmp_path / "a", *graphs[:3]), shard(tmp_path / "b", *graphs[3:])]
    decode(shards, tmp_path / "out", InputKind.GRAPHS)
    mapped = map_graphs(tmp_path / "out")

    np.testing.assert_equal([graph for graph, _ in read_examples(shards)], graphs)
    np.testing.assert_equal(list(mapped), graphs)
    np.testing.assert_equal(mapped[-1], graphs[-1])
    np.testing.assert_equal(list(mapped[np.array([3, 0, -2])]), [graphs[i] for i in (3, 0, 3)])
    np.testing.assert_equal(list(mapped[::-2]), graphs[::-2])
    assert np.load(tmp_path / "out" / LABELS_FILE).tolist() == [0, 1, 2, 0, 1]
    assert (mapped.x.shape, mapped.edges.shape) == ((51, 2), (19, 2))
    with pytest.raises(IndexError):
        mapped[5]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (ring(0), "it has no nodes"),
        (ring(3)._replace(edge_index=np.int32([[0], [3]])), "an edge names node 3, but its nodes"),
        (ring(3)._replace(edge_index=np.int32([[-1], [0]])), "an edge names node -1"),
        (ring(3)._replace(x=np.float32([[0, 0], [0, np.nan], [0, 0]])), "a node has a feature"),
        (ring(1)._replace(edge_attr=np.float32([[np.inf]])), "an edge has a feature that is not"),
        (ring(3, features=4), "is a graph with 4 float32 features a node, not a graph with 2"),
        (ring(3, edge_features=1), r"and float32\[1\] an edge, not a graph"),
    ],
)
def test_a_bad_graph_is_named_by_its_shard_and_record(tmp_path, bad, reason):
    with pytest.raises(TaskError, match=f"b, record 1: .*{reason}"):
        list(read_examples([shard(tmp_path / "a", ring(4)), shard(tmp_path / "b", bad)]))


def test_graphs_and_tensors_are_not_taken_for_each_other(tmp_path):
    graphs, tensors = shard(tmp_path / "a", ring(4)), tmp_path / "b"
    write_shard(tensors, np.zeros((1, 4, 2)), np.zeros(1))

    with pytest.raises(TaskError, match="its input is a tensor, not a graph"):
        list(read_examples([graphs, tensors]))
    with pytest.raises(TaskError, match="The shards hold graphs"):
        decode([graphs], tmp_path / "out")
    with pytest.raises(TaskError, match="the records have no edge_index"):
        decode([tensors], tmp_path / "out", InputKind.GRAPHS)
