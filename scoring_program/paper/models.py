"""The tidy table: a row for each model, with its hyperparameters, its gap and every value."""

from collections.abc import Iterator, Mapping
from typing import Any

from scoring_program.measure_comparison import MeasureComparison


def model_rows(
    comparison: MeasureComparison, columns: Mapping[str, Mapping[str, Any]]
) -> Iterator[list[Any]]:
    """The header, and then the rows.

    `columns` has further cells by title and model. One titled `model` or like a hyperparameter
    takes that column's place, so that a binned hyperparameter keeps its own values.
    """
    references = comparison.references
    axes = [axis for reference in references.values() for axis in reference.axes]
    known = list(dict.fromkeys(("model", *axes, *columns)))
    titles: list[str] = []
    for title in ("task", *known, "gap", *comparison.values):
        while title in titles:
            title += "_"
        titles.append(title)
    yield titles
    for task, reference in references.items():
        for index, (model, gap) in enumerate(zip(reference.models, reference.gaps, strict=True)):
            cells = {name: axis.values[axis.levels[index]] for name, axis in reference.axes.items()}
            cells = {"model": model} | cells | {t: found[model] for t, found in columns.items()}
            values = (each.get(task, {}).get(model) for each in comparison.values.values())
            yield [task, *map(cells.get, known), gap, *values]
