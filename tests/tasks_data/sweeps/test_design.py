from collections import Counter
from itertools import product

import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.sweeps.axes import find_axes
from tasks_data.sweeps.bins import binned_axis
from tasks_data.sweeps.cells import parse_level, parse_value
from tasks_data.sweeps.design import read_design, thin_cells


def grid(**axes):
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def search(runs, seeds=1):
    rng = np.random.default_rng(0)
    settings = [
        {"lr": 10 ** rng.uniform(-4, -1), "width": rng.choice([8, 16, 32]), "bn": n % 2 == 0}
        for n in range(runs)
    ]
    return [setting | {"seed": seed} for setting in settings for seed in range(seeds)]


def design_of(rows, **options):
    return read_design(rows, find_axes(rows, ()), **options)


@pytest.mark.parametrize(
    ("cell", "value", "level"),
    [
        ("64_32", "64_32", "64_32"),
        ("64,32", "64,32", "64,32"),
        ("64.0", 64, 64),
        ("9007199254740993", 2**53 + 1, 2**53 + 1),
        ("0,5", 0.5, 0.5),
        ("2,5E-03", 0.0025, 0.0025),
        ("TRUE", True, True),
        ("ReLU", "ReLU", "relu"),
        ("none", "none", "none"),
        ("", None, "none"),
        (np.nan, None, "none"),
        (np.inf, np.inf, "inf"),
        ([64, 32], [64, 32], "[64, 32]"),
    ],
)
def test_a_cells_value_and_level(cell, value, level):
    found = parse_value(cell), parse_level(cell)
    assert [(type(x), x) for x in found] == [(type(x), x) for x in (value, level)]


def test_a_seed_is_a_repeat_unless_it_is_named():
    rows = grid(a=[1, 2], b=["", "l2"], seed=[0, 1, 2])[:-1]
    design = design_of(rows)
    assert {name: axis.values for name, axis in design.axes.items()} == {
        "a": (1, 2),
        "b": ("none", "l2"),
    }
    assert design.settings == (0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3)
    assert read_design(rows, ["a", "b", "seed"]).settings == tuple(range(11))


def test_only_a_continuous_axis_is_cut_and_runs_in_one_bin_are_no_repeats():
    rows = search(40, seeds=2)
    design = design_of(rows, bins=4)
    assert list(design.unbinned) == ["lr"]
    by_rate = np.argsort([row["lr"] for row in rows])
    assert np.take(design.axes["lr"].levels, by_rate).tolist() == np.repeat(range(4), 20).tolist()
    assert Counter(Counter(design.settings).values()) == {2: 40}
    assert list(design.lines())[1].count("(20 runs)") == 4


def test_a_grid_with_a_long_axis_is_not_cut_even_with_missing_cells():
    design = design_of(grid(lr=np.geomspace(0.001, 1, 20), a=[0, 1], b=[0, 1])[3:])
    assert (len(design.axes["lr"].values), design.unbinned) == (20, {})


def test_a_value_that_only_one_run_has_is_pointed_out():
    rows = grid(a=["adam", "sgd"], b=[0, 1], c=[0, 1])
    assert len(list(design_of(rows).lines())) == 1
    rows[0]["a"] = "adam."
    assert list(design_of(rows).lines())[-1].endswith("check their spelling: a = 'adam.'.")


def test_equal_numbers_share_a_bin_and_a_blank_has_its_own():
    axis = binned_axis([0, 0, 0, 0, 1.00001, "none", 1.00002, 1.00003, 1.00004], 2)
    assert axis.values == ("0", "1.00001 to 1.00004", "none")
    assert axis.levels == (0, 0, 0, 0, 1, 2, 1, 1, 1)


@pytest.mark.parametrize(
    ("title", "cell", "doubt"),
    [
        ("Tags", lambda n: "best" * (n == 2), "only one row has a value"),
        ("Name", lambda n: f"run-{n}", "no two rows have the same text"),
        ("epoch/val_accuracy", lambda n: n / 10, "its name is that of a result"),
        ("trial", lambda n: n + 1, "it numbers the rows"),
    ],
)
def test_a_stray_column_is_never_taken_for_an_axis(title, cell, doubt):
    rows = [row | {title: cell(n)} for n, row in enumerate(grid(a=[0, 1], b=[0, 1], c=[0, 1]))]
    with pytest.raises(InputError, match=f"--axis.*\n  {title}: {doubt}"):
        find_axes(rows, ())


def test_a_design_is_thin_once_most_models_are_alone_in_their_cells():
    rows = grid(a=[0, 1, 2], b=[0, 1], c=[0, 1])
    assert thin_cells(design_of(rows[1:]).axes) is None
    assert thin_cells(design_of(grid(a=[0, 1], b=[0, 1])).axes) is None
    assert "6 of the 6 models share their a (3 values) and b (2 values)" in thin_cells(
        design_of([row for row in rows if row["b"] == row["c"]]).axes
    )
    assert thin_cells(design_of(search(20)).axes) is None
    assert thin_cells(design_of(search(20), bins=15).axes)
