import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scoring_program.charts.models import value_against_gap
from scoring_program.charts.scales import Scale, TimeScale
from scoring_program.charts.scores import Interval, ReferenceLines, intervals, slopes
from scoring_program.details import ModelDetail

MARKUP = '"><script>&'


def scatter(values):
    models = [ModelDetail(MARKUP, v, gap, 1, {MARKUP: MARKUP}) for gap, v in enumerate(values)]
    return value_against_gap(models, MARKUP, [MARKUP])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
@example([-1.7e308, 1.7e308])
@example([5e-324, 1.7e308])
@example([1, 1 + 1e-6])
def test_any_finite_values_are_drawn_inside_the_plot_under_distinct_labels(values):
    chart = scatter(values)
    places = re.findall(r'="([^"]*)%"', chart)
    assert places and all(0 <= float(place) <= 100 for place in places)
    assert len(ElementTree.fromstring(chart).findall(".//path")) == len(values)
    labels = [label for _, label in Scale(values).ticks()]
    assert 0 < len(labels) == len(set(labels)) <= 6


def test_values_of_many_magnitudes_get_a_logarithmic_axis():
    chart = scatter([1, 1e3, 1e6])
    assert re.findall(r'<svg x="([\d.]+)%', chart) == ["4.00", "50.00", "96.00"]
    assert "logarithmic" in chart
    assert "logarithmic" not in scatter([0, 1e3, 1e6])


@pytest.mark.parametrize(
    ("span", "labels"),
    [
        (timedelta(0), ["22:00"]),
        (timedelta(hours=4), ["22:00", "23:00", "16 Jul", "01:00", "02:00"]),
        (timedelta(days=3), ["16 Jul", "17 Jul", "18 Jul"]),
    ],
)
def test_time_is_labelled_in_the_unit_that_suits_its_span(span, labels):
    start = datetime(2020, 7, 15, 22, tzinfo=UTC)
    scale = TimeScale([start.timestamp(), (start + span).timestamp()], 4)
    assert [label for _, label in scale.ticks()] == labels


def test_an_interval_reaches_two_errors_but_not_below_zero_and_names_stay_text():
    entries = [Interval("1", MARKUP, 10, 1, "lead"), Interval("2", "B", 1, 1, "rest")]
    chart = ElementTree.fromstring(intervals(entries, ReferenceLines(2, [(MARKUP, 3)]), MARKUP))
    assert [title.text for title in chart.iter("title")] == [
        "Chance: 2.00",
        f"{MARKUP}: 3.00",
        f"{MARKUP}: 10.00, from 8.04 to 11.96",
        "B: 1.00, from 0.00 to 2.96",
    ]


def test_labels_of_close_scores_neither_overlap_nor_change_their_order():
    rows = [("top", 50, 50), *((f"team {n}", 1, 1 - n / 100) for n in range(11))]
    texts = ElementTree.fromstring(slopes(rows, ("A", "B"))).iter("text")
    heights = {text.text: float(text.get("y")[:-1]) for text in texts}
    in_order = [heights[name] for name, *_ in rows]
    assert all(lower - upper > 4 for upper, lower in pairwise(in_order))
    assert in_order[0] >= 0 and in_order[-1] <= 100
