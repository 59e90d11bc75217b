"""Third place in 2020, by team BrAIn (Jiang et al., 2021, section 3.3).

mu = tr(Y^T L Y),   L = I - D^(-1/2) A D^(-1/2)

The Variation of the Penultimate layer with Mixup: A joins each mixed example to its nearest
neighbour at the last layer's input, and Y holds the mixed labels. mu is the median over `graphs`
balanced samples; the team entered 1, which is noisy, and found afterwards that 80 do better.
"""

import numpy as np

from starting_kit.blocks.adapter import Dataset, Model
from starting_kit.blocks.graphs import label_variation, neighbour_graph, normalized_laplacian
from starting_kit.blocks.layers import class_count, layer_inputs, past_readout, probe
from starting_kit.blocks.mixup import mixup
from starting_kit.blocks.passes import forward
from starting_kit.blocks.samples import balanced_sample


def complexity(
    model: Model,
    dataset: Dataset,
    *,
    graphs: int = 11,
    vertices: int = 500,
    neighbours: int = 1,
    alpha: float = 2.0,
    seed: int = 0,
) -> float:
    rng = np.random.default_rng(seed)
    model, dataset = past_readout(model, dataset)
    classes = class_count(model)
    penultimate = probe(model, layer_inputs(model)[-1])
    variations = []
    for _ in range(graphs):
        examples = balanced_sample(dataset, max(1, vertices // classes), classes, rng)
        inputs, labels = mixup(examples, classes, alpha, rng)
        adjacency = neighbour_graph(forward(penultimate, inputs), neighbours)
        variations.append(label_variation(normalized_laplacian(adjacency), labels))
    return float(np.median(variations))
