"""The unified decomposition of a loss into bias and variance (Zhang, Wu, Xiong and Dai, 2021).

E L(t, y) = L(t, centre) + beta * E L(centre, y)

t is an example's one-hot label, y a model's probabilities, and E the mean over models. The centre
is the prediction with the least variance. Logits are indexed by model, example and class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax


class Parts(NamedTuple):
    """One value for each example: loss = bias + beta * variance."""

    loss: np.ndarray
    bias: np.ndarray
    variance: np.ndarray
    beta: np.ndarray


def squared(logits: np.ndarray, labels: np.ndarray) -> Parts:
    """Decomposes the squared loss. The centre is the mean."""
    y, t = softmax(logits, axis=-1), np.eye(logits.shape[-1])[labels]
    centre = y.mean(axis=0)
    return Parts(
        loss=np.square(t - y).sum(axis=-1).mean(axis=0),
        bias=np.square(t - centre).sum(axis=-1),
        variance=np.square(centre - y).sum(axis=-1).mean(axis=0),
        beta=np.ones(len(labels)),
    )


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> Parts:
    """Decomposes the Kullback-Leibler divergence. The centre is the normalized geometric mean."""
    log_y, examples = log_softmax(logits, axis=-1), np.arange(len(labels))
    log_centre = log_softmax(log_y.mean(axis=0), axis=-1)
    return Parts(
        loss=-log_y[:, examples, labels].mean(axis=0),
        bias=-log_centre[examples, labels],
        variance=(np.exp(log_centre) * (log_centre - log_y)).sum(axis=-1).mean(axis=0),
        beta=np.ones(len(labels)),
    )


def zero_one(logits: np.ndarray, labels: np.ndarray) -> Parts:
    """Decomposes the 0/1 loss. The centre is the majority's vote; the first class wins a tie.

    Where the majority is wrong, dissent helps: beta is minus the share of dissenters who are right.
    """
    votes = logits.argmax(axis=-1)
    centre = np.eye(logits.shape[-1], dtype=int)[votes].sum(axis=0).argmax(axis=-1)
    right, dissenting = votes == labels, votes != centre
    dissenters_right = (right & dissenting).sum(axis=0) / np.maximum(dissenting.sum(axis=0), 1)
    return Parts(
        loss=(~right).mean(axis=0),
        bias=(centre != labels).astype(float),
        variance=dissenting.mean(axis=0),
        beta=np.where(centre == labels, 1, -dissenters_right),
    )


DECOMPOSITIONS: dict[str, Callable[[np.ndarray, np.ndarray], Parts]] = {
    "squared": squared,
    "cross_entropy": cross_entropy,
    "zero_one": zero_one,
}
