"""A task of eight made-up models, small enough to follow the metric by hand."""

from dataclasses import dataclass
from itertools import product

from scoring_program.details import ModelDetail, hyperparameters_of, model_details
from scoring_program.diagnostics import PairScore, diagnose
from scoring_program.metric import cell_counts, groupings, pair_outcomes, per_cell
from tasks_data.reference import Axis, Reference

_VALUES = {"depth": (2, 4), "width": (64, 256), "dropout": (0.0, 0.3)}
_GAPS = (0.21, 0.12, 0.17, 0.08, 0.30, 0.19, 0.26, 0.14)
_MEASURE = (5.0, 3.0, 4.0, 1.0, 7.0, 6.0, 8.0, 2.0)


@dataclass(frozen=True)
class Cell:
    """One cell of the metric: the pairs of a model in `firsts` and a model in `seconds`.

    `information` and `entropy` are in bits.
    """

    firsts: list[ModelDetail]
    seconds: list[ModelDetail]
    information: float
    entropy: float


@dataclass(frozen=True)
class WorkedExample:
    """The example task, with the metric's intermediate results.

    `cells` are those of the first of the `pairs`. `negated_score` is the negated measure's score,
    and `negated_perfect_score` that of the negated gaps.
    """

    hyperparameters: dict[str, list[str]]
    models: list[ModelDetail]
    cells: list[Cell]
    pairs: list[PairScore]
    negated_score: float
    negated_perfect_score: float


def worked_example() -> WorkedExample:
    levels = zip(*product((0, 1), repeat=len(_VALUES)), strict=True)
    axes = {name: Axis(_VALUES[name], level) for name, level in zip(_VALUES, levels, strict=True)}
    reference = Reference(tuple("ABCDEFGH"), _GAPS, axes)
    models = model_details(reference, dict(zip(reference.models, _MEASURE, strict=True)), {})
    _, groups = next(groupings(reference))
    members = [
        [model for model, its in zip(models, groups, strict=True) if its == group]
        for group in range(groups.max() + 1)
    ]
    measures = zip(*per_cell(cell_counts(groups, pair_outcomes(reference, _MEASURE))), strict=True)
    cells = [
        Cell(firsts, seconds, abs(float(information)), abs(float(entropy)))
        for (firsts, seconds), (information, entropy) in zip(
            product(members, repeat=2), measures, strict=True
        )
    ]
    found, perfect = diagnose(reference, _MEASURE), diagnose(reference, _GAPS)
    return WorkedExample(
        hyperparameters_of(reference),
        models,
        cells,
        found.pairs,
        found.negated_score,
        perfect.negated_score,
    )
