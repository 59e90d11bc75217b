"""The graph measures against graphs that scikit-learn and NetworkX build."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph

from starting_kit.blocks.graphs import neighbour_graph
from starting_kit.blocks.mixup import mixup
from starting_kit.blocks.samples import balanced_sample
from starting_kit.measures import variation_rate, vpm, worst_case_variation
from tests.starting_kit.networks import dataset_of, dense, normal

KERNELS = [normal(6, 6, seed=1), normal(6, 6, seed=2), normal(6, 5, seed=3), normal(5, 3, seed=4)]
INPUTS, LABELS = normal(45, 6), np.arange(45) % 3


@pytest.fixture(scope="module")
def task():
    return dense(*KERNELS, activation="tanh"), dataset_of(INPUTS, LABELS)


def layer_inputs(inputs):
    seen = [inputs]
    for kernel in KERNELS[:-1]:
        seen.append(np.tanh(seen[-1] @ kernel))
    return seen


def graph(features, neighbours):
    return nx.Graph(kneighbors_graph(features, neighbours, metric="cosine"))


def test_vpm_compares_each_mixed_label_with_that_of_its_nearest_neighbour(task):
    rng = np.random.default_rng(0)
    variations = []
    for _ in range(3):
        inputs, y = mixup(balanced_sample(task[1], 10, 3, rng), 3, 2.0, rng)
        nearest = kneighbors_graph(layer_inputs(inputs)[-1], 1, metric="cosine").indices
        variations.append(sum(y[i] @ (y[i] - y[j]) for i, j in enumerate(nearest)))
    value = vpm.complexity(*task, graphs=3, vertices=31)
    assert value == pytest.approx(sorted(variations)[1], rel=1e-5)


def test_variation_rate_follows_the_weight_of_edges_between_classes(task):
    *_, third, second = layer_inputs(INPUTS)
    sigmas = []
    for features in (third, second, second @ KERNELS[-1]):
        weights = cosine_similarity(features).clip(0, 1)
        edges = graph(features, 20).edges
        sigmas.append(2 * sum(weights[i, j] for i, j in edges if LABELS[i] != LABELS[j]))
    expected = (abs(sigmas[0] - sigmas[1]) + abs(sigmas[1] - sigmas[2])) / 2
    assert variation_rate.complexity(*task, graphs=1) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("depth", "layers"), [(None, 2), (1, 1), (3, 3)])
def test_worst_case_variation_is_the_largest_among_the_last_layers(task, depth, layers):
    y = np.eye(3)[LABELS]
    laplacians = [nx.normalized_laplacian_matrix(graph(a, 1)) for a in layer_inputs(INPUTS)]
    expected = max(np.trace(y.T @ laplacian @ y) for laplacian in laplacians[-layers:])
    assert worst_case_variation.complexity(*task, depth=depth) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("neighbours", [1, 3])
def test_of_neighbours_that_are_equally_near_the_first_are_taken(neighbours):
    features = np.float32([[1, 0], [0, 1], [0, 2], [0, 3], [0, 4], [0, 5]])
    adjacency = neighbour_graph(features, neighbours)
    assert list(np.flatnonzero(adjacency[0])) == [1, 2, 3][:neighbours]
    assert list(np.flatnonzero(adjacency[2])) == [1, 3, 4][:neighbours]
