"""Compares the accuracies in a researcher's table with those that the models have."""

from collections.abc import Iterator, Mapping, Sequence

from tasks_data.base.errors import InputError, first_lines
from tasks_data.importing.runs import ACCURACIES, Run

_MAX_TEST_DIFFERENCE = 0.01
_MAX_TRAIN_SHORTFALL = 0.1
_ROUNDING = 1e-9
_MAX_LISTED = 5

Metrics = Mapping[str, float]


def difference_lines(runs: Sequence[Run], measured: Sequence[Metrics]) -> Iterator[str]:
    """The lines of a table of each model's measured and stated accuracies."""
    columns = [column for column in ACCURACIES if column in measured[0]]
    titles = (
        f"{column:>11}" + f"{'Table':>9}{'Difference':>12}" * (column in runs[0].metrics)
        for column in columns
    )
    yield f"{'Model':<10}{''.join(titles)}" + "  File" * any(run.file for run in runs)
    for number, (run, found) in enumerate(zip(runs, measured, strict=True)):
        cells = "".join(_cells(found[column], run.metrics.get(column)) for column in columns)
        yield f"model_{number:<4}{cells}  {run.file or ''}".rstrip()


def _cells(measured: float, stated: float | None) -> str:
    if stated is None:
        return f"{measured:>11.2%}"
    return f"{measured:>11.2%}{stated:>9.2%}{100 * (measured - stated):>+z12.2f}"


def require_agreement(runs: Sequence[Run], measured: Sequence[Metrics]) -> None:
    """Raises InputError if a measured accuracy is too far from the table's.

    A logged train_acc includes dropout and augmentation, so it may be lower by any amount.
    """
    problems = [
        f"{run.label}: it gets {found[column]:.2%} of the {examples} examples right, "
        f"and its {column} is {run.metrics[column]:.2%}."
        for run, found in zip(runs, measured, strict=True)
        for column, examples in zip(ACCURACIES, ("training", "test"), strict=True)
        if column in found.keys() & run.metrics.keys()
        and _is_too_far(column, found[column] - run.metrics[column])
    ]
    if problems:
        remedy = (
            "A test_acc may be off by one point, and a train_acc too high by ten. Check that each "
            "row names its own model, and that the data is just as the models took it."
        )
        raise InputError("\n".join([*first_lines(problems, _MAX_LISTED), remedy]))


def _is_too_far(column: str, difference: float) -> bool:
    if column == "test_acc":
        return abs(difference) > _MAX_TEST_DIFFERENCE + _ROUNDING
    return -difference > _MAX_TRAIN_SHORTFALL + _ROUNDING
