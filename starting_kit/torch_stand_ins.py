"""Untrained stand-ins for PyTorch tasks. They are written without loading PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.decoded import write_decoded
from tasks_data.storage.graphs import Graph, Graphs
from tasks_data.storage.input_kind import InputKind, write_input_kind
from tasks_data.storage.layout import ModelFiles
from tasks_data.storage.writing import TorchModelContent

_WIDTH, _DEPTH = 16, 2
_LENGTH, _VOCABULARY = 24, 1000
_NODE_KINDS = 7

Shapes = dict[str, tuple[int, ...]]


class _Content(NamedTuple):
    config: FactoryConfig
    shapes: Shapes
    inputs: np.ndarray | Graphs
    kind: InputKind


@dataclass(frozen=True)
class TorchStandIn:
    """An untrained model of a built-in factory and a random dataset, for `pgdl check`."""

    name: str
    description: str
    content: Callable[[int, int, np.random.Generator], _Content]
    classes: int
    examples: int = 510

    def write(self, folder: Path) -> ModelFiles:
        """Writes the decoded dataset and the model, both random, into `folder`."""
        rng = np.random.default_rng(0)
        config, shapes, inputs, kind = self.content(self.examples, self.classes, rng)
        labels = rng.permutation(self.examples) % self.classes
        write_decoded(folder, inputs, labels, config.input_dtype)
        write_input_kind(folder, kind)
        weights, initial = (_random_weights(shapes, rng) for _ in range(2))
        TorchModelContent(config.model_dump(), weights, initial).write(folder)
        return ModelFiles.in_folder(folder)


def _transformer(examples: int, classes: int, rng: np.random.Generator) -> _Content:
    shapes: Shapes = {
        "embedding.weight": (_VOCABULARY, _WIDTH),
        "positions.weight": (_LENGTH, _WIDTH),
    }
    square, hidden = (_WIDTH, _WIDTH), 2 * _WIDTH
    for block in (f"blocks.{index}" for index in range(_DEPTH)):
        shapes |= _layer(f"{block}.attention_norm", _WIDTH)
        for name in ("query", "key", "value", "output"):
            shapes |= _layer(f"{block}.attention.{name}", *square)
        shapes |= _layer(f"{block}.feed_forward.0", _WIDTH)
        shapes |= _layer(f"{block}.feed_forward.1", hidden, _WIDTH)
        shapes |= _layer(f"{block}.feed_forward.3", _WIDTH, hidden)
    shapes |= _layer("norm", _WIDTH) | _layer("head", classes, _WIDTH)
    sizes = {"classes": classes, "width": _WIDTH, "depth": _DEPTH, "heads": 2, "hidden": hidden}
    config = FactoryConfig(
        factory="transformer",
        arguments={**sizes, "dropout": 0.1, "vocabulary": _VOCABULARY, "length": _LENGTH},
        input_shape=[_LENGTH],
        input_dtype="int32",
    )
    is_token = np.arange(_LENGTH) < rng.integers(1, _LENGTH + 1, (examples, 1))
    tokens = rng.integers(1, _VOCABULARY, is_token.shape) * is_token
    return _Content(config, shapes, tokens, InputKind.AS_GIVEN)


def _graph_network(examples: int, classes: int, rng: np.random.Generator) -> _Content:
    shapes = _layer("head", classes, _WIDTH)
    for index in range(_DEPTH):
        shapes[f"convs.{index}.lin.weight"] = (_WIDTH, _WIDTH if index else _NODE_KINDS)
        shapes[f"convs.{index}.bias"] = (_WIDTH,)
    config = FactoryConfig(
        factory="gcn",
        arguments={"features": _NODE_KINDS, "classes": classes, "width": _WIDTH, "depth": _DEPTH},
        input_shape=[_NODE_KINDS],
    )
    graphs = Graphs.from_graphs(_random_tree(size, rng) for size in rng.integers(1, 31, examples))
    return _Content(config, shapes, graphs, InputKind.GRAPHS)


TORCH_STAND_INS = (
    TorchStandIn("transformer", "Attention on 24 token ids with padding", _transformer, classes=4),
    TorchStandIn("graph", "A GCN on graphs of 1 to 30 nodes", _graph_network, classes=2),
)


def _layer(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _random_tree(size: int, rng: np.random.Generator) -> Graph:
    children = np.arange(1, size)
    edges = np.array([children, rng.random(size - 1) * children], np.int32)
    kinds = np.eye(_NODE_KINDS, dtype=np.float32)[rng.integers(_NODE_KINDS, size=size)]
    return Graph(kinds, np.concatenate([edges, edges[::-1]], axis=1))


def _random_weights(shapes: Shapes, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Matrices that keep the scale of their inputs, biases near 0, and other vectors near 1."""
    return {
        name: np.asarray(
            rng.normal(0, shape[1] ** -0.5, shape)
            if len(shape) > 1
            else rng.normal(name.endswith("weight"), 0.01, shape),
            np.float32,
        )
        for name, shape in shapes.items()
    }
