"""Whether a task can tell a good measure from a poor one."""

from dataclasses import dataclass

import numpy as np

from scoring_program.batched import score_batch
from scoring_program.chance import SEED, Chance, shuffled_scores
from scoring_program.metric import ScoringError
from scoring_program.ties import Ties
from tasks_data.reference import Reference
from tasks_data.sweeps.design import thin_cells

MAX_CHANCE = 5
"""Five hyperparameters of two values each stay below it, and four do not."""
MIN_SPREAD_TO_NOISE = 2
MAX_TIED_SHARE = 0.1

_REDRAWS = 100


@dataclass(frozen=True)
class Fitness:
    """Statistics of a task's gaps, and warnings about them.

    Gaps and their noise are in points of accuracy, and scores from 0 to 100.

    `gap_spread` is the gaps' standard deviation, and `test_noise` that of one gap if the test set
    were drawn again. `ceiling` is the mean score of a measure that is wrong by just that noise.
    Both are None without the test set's size. `tied_share` is of all pairs of models.
    The chance level is None where the metric is undefined.
    """

    models: int
    gap_min: float
    gap_max: float
    gap_spread: float
    test_examples: int | None
    test_noise: float | None
    ceiling: float | None
    tied_share: float
    chance_mean: float | None
    chance_95: float | None
    warnings: list[str]


def task_fitness(
    reference: Reference, test_examples: int | None = None, shuffled: np.ndarray | None = None
) -> Fitness:
    """Computes a task's fitness. Pass its `shuffled_scores` as `shuffled` to avoid redoing them."""
    gaps = 100 * np.array(reference.gaps)
    spread = float(gaps.std())
    tied = Ties.of(gaps.round(9).tolist()).tied_share  # without the subtraction's rounding
    noise = _test_noise(reference, test_examples) if test_examples else None
    try:
        chance = Chance.of(shuffled_scores(reference) if shuffled is None else shuffled)
        warnings = chance_warnings(chance)
    except ScoringError as error:
        chance, warnings = None, [str(error)]
    if thin := thin_cells(reference.axes):
        warnings.append(thin)
    if noise is not None and spread < MIN_SPREAD_TO_NOISE * noise:
        warnings.append(
            f"The gaps spread by {spread:.2f} points, and the test set's noise alone is "
            f"{noise:.2f}, so their order is largely luck. Use a larger test set, or "
            "hyperparameters that matter more."
        )
    if tied > MAX_TIED_SHARE:
        warnings.append(
            f"{tied:.0%} of the pairs of models have the same gap, so no measure can order them. "
            "Use a larger test set, or a harder problem."
        )
    if gaps.max() < 0 and not reference.problems:
        warnings.append(
            "Every model does better on the test set than on its training set. Unless training "
            "labels were redrawn, train_acc and test_acc may be swapped, or be rates of error."
        )
    return Fitness(
        models=len(gaps),
        gap_min=float(gaps.min()),
        gap_max=float(gaps.max()),
        gap_spread=spread,
        test_examples=test_examples or None,
        test_noise=noise,
        ceiling=_ceiling(reference, noise) if chance and noise is not None else None,
        tied_share=tied,
        chance_mean=chance.mean if chance else None,
        chance_95=chance.chance_95 if chance else None,
        warnings=warnings,
    )


def chance_warnings(chance: Chance) -> list[str]:
    """A warning if the chance level, of a trained task or of a planned grid, is too high."""
    if chance.chance_95 <= MAX_CHANCE:
        return []
    return [
        f"Random values score above {chance.chance_95:.1f} one time in twenty, so this task "
        "cannot separate weak measures from none. Add a hyperparameter: what counts is how "
        "many models share the values of any two."
    ]


def _test_noise(reference: Reference, test_examples: int) -> float:
    """The binomial standard error of a test accuracy, in points.

    Models err on many of the same examples, so the difference of two is less noisy than this.
    """
    accuracy = np.clip(reference.test_accuracies or 1 - np.array(reference.gaps), 0, 1)
    return float(100 * np.sqrt(np.mean(accuracy * (1 - accuracy)) / test_examples))


def _ceiling(reference: Reference, noise: float) -> float:
    errors = np.random.default_rng(SEED).normal(0, noise, (_REDRAWS, len(reference.gaps)))
    ranks = (100 * np.array(reference.gaps) + errors).argsort().argsort()
    return float(score_batch(reference, ranks).mean())
