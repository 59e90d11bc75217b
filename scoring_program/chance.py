"""Chance levels: what a measure scores when its values are shuffled among the models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from scoring_program.batched import score_batch
from scoring_program.metric import require_defined
from tasks_data.reference import Axis, Reference

SHUFFLES = 1000
SEED = 2020

_SIMULATED_TASKS = 10


@dataclass(frozen=True)
class Chance:
    """The mean and the 95th percentile of the scores of shuffled values, from 0 to 100."""

    mean: float
    chance_95: float

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        return cls(float(scores.mean()), float(np.percentile(scores, 95)))


def is_within_chance(score: float, chance_95: float) -> bool:
    """Whether a score is no better than chance.

    A small grid has few possible scores, so one may equal the level but for rounding.
    """
    return score <= chance_95 + 1e-9


def shuffled_scores(
    reference: Reference,
    values: Sequence[float] | None = None,
    shuffles: int = SHUFFLES,
    seed: int = SEED,
) -> np.ndarray:
    """The scores, from 0 to 100, of random shuffles of the values.

    Only the ties among `values` matter; by default there are none.
    """
    require_defined(reference)
    ranks = np.arange(len(reference.models))
    if values is not None:
        ranks = np.sort(np.unique(values, return_inverse=True)[1])
    shuffled_ranks = np.random.default_rng(seed).permuted(np.tile(ranks, (shuffles, 1)), axis=1)
    return score_batch(reference, shuffled_ranks)


def chance_of_average(shuffled: Mapping[str, np.ndarray]) -> Chance:
    """The chance level of the average, from each task's shuffled scores.

    All tasks are shuffled with one seed, so their scores are permuted again to make them
    independent.
    """
    rng = np.random.default_rng(SEED)
    return Chance.of(np.mean([rng.permutation(shuffled[task]) for task in sorted(shuffled)], 0))


def grid_chance(sizes: Sequence[int]) -> Chance:
    """The chance level of a full grid with axes of these sizes, before any model is trained.

    The gaps are simulated: an effect of each hyperparameter, and noise.
    """
    rng = np.random.default_rng(SEED)
    shuffles = SHUFFLES // _SIMULATED_TASKS
    tasks = (simulated_task(sizes, rng) for _ in range(_SIMULATED_TASKS))
    scores = [shuffled_scores(task, None, shuffles, seed) for seed, task in enumerate(tasks)]
    return Chance.of(np.concatenate(scores))


def simulated_task(sizes: Sequence[int], rng: np.random.Generator, noise: float = 1) -> Reference:
    """A full grid with random gaps: an effect of each hyperparameter, plus Gaussian noise.

    The hyperparameters' effects on the gap have a variance of about 1 together.
    """
    levels = np.array(list(product(*map(range, sizes)))).T
    gaps = rng.normal(scale=noise, size=math.prod(sizes))
    axes = {}
    for index, (size, level) in enumerate(zip(sizes, levels, strict=True), 1):
        gaps += rng.normal(size=size)[level] / math.sqrt(len(sizes))
        axes[f"hyperparameter {index}"] = Axis(tuple(range(size)), tuple(level.tolist()))
    return Reference(tuple(f"model_{n}" for n in range(len(gaps))), tuple(gaps.tolist()), axes)
