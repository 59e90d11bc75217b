"""Reading a dataset of graphs in the TU format."""

import shutil

import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tasks_data.training.sources.tu import read_tu
from tests.support.tu_folders import write_tu

# A path of three nodes with a loop and a repeated edge, a single node, and a pair.
FILES = {
    "A": "2, 3\n1, 2\n2, 1\n3, 2\n3, 3\n1, 2\n5, 6\n6, 5\n",
    "graph_indicator": "1\n1\n1\n2\n3\n3\n",
    "graph_labels": "1\n-1\n1\n",
    "node_labels": "1\n3\n1\n1\n3\n3\n",
    "node_attributes": "0.5, 1\n-2, 2\n1e1, 3\n0, 4\n0, 5\n0, 6\n",
}
FIRST_X = [[0.5, 1, 1, 0, 0], [-2, 2, 0, 0, 1], [10, 3, 1, 0, 0]]
EDGES = [[[0, 1, 1, 2], [1, 0, 2, 1]], [[], []], [[0, 1], [1, 0]]]


def write(folder, save=str, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    for part, text in (FILES | changes).items():
        if text is not None:
            (folder / f"DS_{part}.txt").write_bytes(save(text).encode())
    return folder


def assert_read_rightly(path):
    source = read_tu(path)
    assert source.inputs[0].x.tolist() == FIRST_X
    assert [graph.edge_index.tolist() for graph in source.inputs] == EDGES
    assert (source.labels.tolist(), source.class_names) == ([1, 0, 1], ("-1", "1"))


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n \r\n",
        lambda text: text.replace("\n", "\r").strip(),
        lambda text: text.replace(", ", " "),
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace(", ", ";").replace("\n", ";\n\n"),
        lambda text: text.replace("3\n", "3.0\n"),
    ],
)
def test_files_give_the_same_graphs_however_they_are_saved(tmp_path, save):
    assert_read_rightly(write(tmp_path, save))


def test_the_files_may_lie_in_a_zip_or_in_pytorch_geometrics_folders(tmp_path):
    write(tmp_path / "root/DS/raw")
    (tmp_path / "root/DS/raw/._DS_A.txt").write_text("macOS")
    assert_read_rightly(tmp_path / "root")
    assert_read_rightly(tmp_path / shutil.make_archive(tmp_path / "DS", "zip", tmp_path / "root"))
    write(tmp_path / "root/OTHER/raw")
    with pytest.raises(InputError, match=r"several datasets: DS/raw/DS_A.txt, OTHER/raw/DS_A.txt"):
        read_tu(tmp_path / "root")


def test_a_graphs_nodes_need_not_be_listed_together(tmp_path):
    changes = {"A": "1, 3\n3, 1\n", "graph_indicator": "3\n1\n3\n2\n1\n1\n", "node_labels": None}
    graphs = read_tu(write(tmp_path, **changes)).inputs
    assert [graph.x[:, 1].tolist() for graph in graphs] == [[2, 5, 6], [4], [1, 3]]
    assert [graph.edge_index.tolist() for graph in graphs] == [[[], []], [[], []], EDGES[2]]


def test_nodes_without_features_get_their_degree(tmp_path):
    graphs = read_tu(write(tmp_path, node_labels=None, node_attributes=None)).inputs
    np.testing.assert_equal(graphs.x, np.eye(3)[[1, 2, 1, 0, 1, 1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 2\n\n0, 1\n"}, "DS_A.txt, line 3: expected nodes from 1 to 6.*'0, 1'"),
        ({"A": "1, 2\n3, 4\n"}, "DS_A.txt, line 2: the edge joins two graphs"),
        ({"A": "1, 2\n2\n2, 1\n"}, "DS_A.txt, line 2: expected 2 numbers, as on line 1"),
        ({"A": "1, 2, 1\n"}, "DS_A.txt, line 1: expected 2 numbers"),
        ({"A": "from, to\n1, 2\n"}, "DS_A.txt, line 1: expected only numbers"),
        ({"A": "\n"}, "DS_A.txt is empty"),
        ({"A": None}, "holds no dataset in the TU format"),
        ({"graph_labels": None}, "DS_graph_labels.txt is missing"),
        ({"graph_labels": ""}, "DS_graph_labels.txt is empty"),
        ({"graph_labels": "1\n0.5\n1\n"}, "labels.txt, line 2: expected whole numbers"),
        ({"graph_labels": "1\n0\n"}, "indicator.txt, line 5: expected a graph from 1 to 2"),
        ({"graph_labels": "1\n0\n1\n0\n"}, "labels.txt, line 4: this label's graph has no nodes"),
        ({"node_labels": "1\n"}, "node_labels.txt has 1 lines, and DS_graph_indicator.txt has 6"),
        ({"node_labels": "1\n" * 5 + "99999999\n"}, "line 6: node labels are made one-hot"),
        ({"node_attributes": "1\nnan\n" * 3}, "attributes.txt, line 2: expected finite numbers"),
        ({"node_attributes": "1;2\n0,5;1\n" * 3}, "attributes.txt, line 2: expected 2 numbers"),
    ],
)
def test_a_fault_is_named_by_its_file_and_line(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_tu(write(tmp_path, **changes))


def test_graphs_keep_their_labels_through_a_secret_split_and_only_training_gets_noise(tmp_path):
    split = load_split(Data(dataset="tu", path=write_tu(tmp_path, 100), label_noise=0.5), secret=5)
    ring = split.class_names.index("1")
    train, test = (
        np.mean(
            (np.diff(graphs.edge_starts) == 2 * np.diff(graphs.node_starts)) == (labels == ring)
        )
        for graphs, labels in (split.train, split.test)
    )
    assert (len(split.train.inputs), len(split.test.inputs), split.input_shape) == (80, 20, (3,))
    assert 0.6 < train < 0.9 and test == 1
