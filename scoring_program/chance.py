"""Chance levels: what a measure scores when its values are shuffled among the models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from scoring_program.batched import score_batch
from scoring_program.metric import require_defined
from scoring_program.pair_counts import dense_ranks
from scoring_program.ties import Ties
from tasks_data.reference import Axis, Reference

SHUFFLES = 1000
SEED = 2020

_SIMULATED_TASKS = 10
_SHUFFLED_MODELS = 1_250_000  # A larger task gets fewer shuffles. Its level is small and steady.
_MIN_SHUFFLES = 100
_FEW_SHUFFLES = 8
_MANY_MODELS = 200
_FEW_TIES = 0.05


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

    Only the ties among `values` matter; by default there are none. On a task of many models,
    a few ties hardly move the level, so they are ignored and measures share one set of shuffles.

    A measure gives repeats of one setting nearly the same value, so a useless one would often beat
    shuffles of single models. Repeats are therefore also shuffled together, and the scores of the
    way with the higher chance level are returned.
    """
    require_defined(reference)
    count = len(reference.models)
    ranks = np.arange(count)
    if values is not None and (count <= _MANY_MODELS or Ties.of(values).tied_share > _FEW_TIES):
        ranks = np.sort(dense_ranks(values))
    shuffles = min(shuffles, max(_SHUFFLED_MODELS // count, _MIN_SHUFFLES))
    return _shuffled(_Task.of(reference), tuple(ranks.tolist()), shuffles, seed).copy()


class _Task(NamedTuple):
    """All that shuffled scores take from a reference, in a form that can be a cache's key."""

    gaps: tuple[float, ...]
    axes: tuple[Axis, ...]
    settings: tuple[int, ...]

    @classmethod
    def of(cls, reference: Reference) -> Self:
        axes = (Axis((None,) * len(a.values), tuple(a.levels)) for a in reference.axes.values())
        return cls(tuple(reference.gaps), tuple(axes), tuple(reference.settings))

    def reference(self) -> Reference:
        axes = {str(index): axis for index, axis in enumerate(self.axes)}
        return Reference(("",) * len(self.gaps), self.gaps, axes, settings=self.settings)


@lru_cache(256)
def _shuffled(task: _Task, sorted_ranks: tuple[int, ...], shuffles: int, seed: int) -> np.ndarray:
    reference, ranks = task.reference(), np.array(sorted_ranks)
    rng = np.random.default_rng(seed)
    singly = rng.permuted(np.tile(ranks, (shuffles, 1)), axis=1)
    ways = [singly]
    if reference.has_repeats:
        places = rng.random((shuffles, max(reference.settings) + 1))[:, list(reference.settings)]
        together = ranks[np.lexsort((rng.random(places.shape), places)).argsort()]
        is_clear = len(ranks) > _MANY_MODELS and _always_scores_higher(reference, together, singly)
        ways = [together] if is_clear else [singly, together]
    scores = (score_batch(reference, way) for way in ways)
    return max(scores, key=lambda each: Chance.of(each).chance_95)


def _always_scores_higher(reference: Reference, these: np.ndarray, others: np.ndarray) -> bool:
    """Whether each of the first few of these shuffles beats each of the first few others."""
    ours, theirs = (score_batch(reference, way[:_FEW_SHUFFLES]) for way in (these, others))
    return bool(ours.min() > theirs.max())


def chance_of_average(shuffled: Mapping[str, np.ndarray]) -> Chance:
    """The chance level of the average, from each task's shuffled scores."""
    return Chance.of(shuffled_averages(shuffled))


def shuffled_averages(shuffled: Mapping[str, np.ndarray]) -> np.ndarray:
    """Averages of the tasks' shuffled scores. Those of a task that has fewer are used again.

    All tasks are shuffled with one seed, so their scores are permuted again to make them
    independent.
    """
    rng, most = np.random.default_rng(SEED), max(map(len, shuffled.values()))
    return np.mean([rng.permutation(np.resize(shuffled[t], most)) for t in sorted(shuffled)], 0)


def chance_of_best(shuffled: np.ndarray, tried: int) -> float:
    """The score that the best of `tried` independent useless measures exceeds one time in twenty.

    That lies too far out to read from the shuffles, so their highest 5% are continued as an
    exponential tail, with a scale two standard errors above its estimate. Settings of one measure
    are rarely independent, and then the level is too high.
    """
    level = Chance.of(shuffled).chance_95
    mean_excess = float((shuffled - level).clip(0).mean()) / 0.05
    scale = mean_excess * (1 + 2 / math.sqrt(0.05 * len(shuffled)))
    return min(level + scale * max(math.log(0.05 / (1 - 0.95 ** (1 / tried))), 0), 100)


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
