"""Decides which columns of a table of runs are hyperparameters, and which are continuous."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tasks_data.base.errors import InputError, listing
from tasks_data.sweeps.cells import NO_VALUE, Level, is_number, parse_level
from tasks_data.sweeps.rows import Row

REPEAT = "seed"
NAME_THE_AXES = "name the hyperparameters with --axis, or axes= in Python"

Columns = Mapping[str, Sequence[Level]]

_MAX_DISCRETE_VALUES = 8
_RESULT_WORDS = re.compile(
    r"(?<![a-z])(acc|accuracy|loss|error|gap|score|f1|auc|time|runtime|duration|seconds)(?![a-z])"
)


def find_axes(rows: Collection[Row], reserved: Collection[str]) -> list[str]:
    """The columns that vary, except the `reserved` ones and the seed.

    The metric conditions on every axis, so a stray column would change the scores. This raises
    InputError for one that looks like names, notes or results.
    """
    titles = [title for title in next(iter(rows)) if title not in (*reserved, REPEAT)]
    columns = {t: cells for t, cells in levels_of(rows, titles).items() if len(set(cells)) > 1}
    if _settings(columns) < _grid_size(columns):
        continuous = continuous_axes(columns)
        doubts = [
            f"\n  {title}: {doubt}."
            for title, cells in columns.items()
            if (doubt := _doubt(title, cells, title in continuous))
        ]
        if doubts:
            raise InputError(
                f"Some columns do not look like hyperparameters, so {NAME_THE_AXES}."
                f"{''.join(doubts)}\nThe columns that vary are {listing(columns, 30)}."
            )
    return list(columns)


def levels_of(rows: Collection[Row], titles: Sequence[str]) -> dict[str, list[Level]]:
    return {title: [parse_level(row[title]) for row in rows] for title in titles}


def continuous_axes(columns: Columns) -> list[str]:
    """The numeric axes of a random search: those with many values, or few settings for each.

    A sweep that fills over half of its grid has none.
    """
    settings = _settings(columns)
    if 2 * settings > _grid_size(columns):
        return []
    most = min(_MAX_DISCRETE_VALUES, settings / 2)
    return [t for t, cells in columns.items() if len(set(filter(is_number, cells))) > most]


def _settings(columns: Columns) -> int:
    return len(set(zip(*columns.values(), strict=True))) or 1


def _grid_size(columns: Columns) -> int:
    return math.prod(len(set(cells)) for cells in columns.values())


def _doubt(title: str, cells: Sequence[Level], is_continuous: bool) -> str | None:
    counts = Counter(cell for cell in cells if cell != NO_VALUE)
    if counts.total() == 1:
        return "only one row has a value"
    if counts.total() == len(counts) and not any(map(is_number, counts)):
        return "no two rows have the same text"
    if is_continuous and _RESULT_WORDS.search(title.lower()):
        return "its name is that of a result"
    whole = sorted(cell for cell in counts if isinstance(cell, int))
    if is_continuous and len(whole) == len(cells) and whole[-1] - whole[0] < 1.25 * len(cells):
        return "it numbers the rows"
    return None
