import itertools
import math
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from scoring_program.analysis import analyse_submission
from scoring_program.batched import score_batch
from scoring_program.chance import (
    Chance,
    chance_of_average,
    grid_chance,
    shuffled_scores,
    simulated_task,
)
from scoring_program.comparison import (
    Estimate,
    difference_errors,
    is_ladder_step,
    rank_ranges,
    summarize_ranks,
)
from scoring_program.diagnostics import diagnose
from scoring_program.fitness import chance_warnings, task_fitness
from scoring_program.jackknife import influence, leave_one_out
from scoring_program.metric import ScoringError, conditional_mutual_information
from tasks_data.predictions import read_predictions
from tasks_data.reference import Axis, Reference, read_references

GRIDS = [(2, 2, 2), (3, 2, 2, 1), (2, 2, 2, 3), (4, 3, 2)]


def subtask(reference, kept):
    def pick(items):
        return tuple(items[index] for index in kept)

    axes = {name: Axis(axis.values, pick(axis.levels)) for name, axis in reference.axes.items()}
    return Reference(pick(reference.models), pick(reference.gaps), axes)


def with_ties(sizes, seed):
    """A grid, from the larger of which two models are missing."""
    rng = np.random.default_rng(seed)
    task = simulated_task(sizes, rng)
    task = subtask(task, rng.permutation(len(task.models))[2 * (len(task.models) > 8) :])
    task = replace(task, gaps=tuple(np.round(task.gaps, 1)))
    return task, np.round(task.gaps + rng.normal(size=len(task.gaps)))


def named(task, values):
    return dict(zip(task.models, values, strict=True))


@pytest.mark.parametrize(("sizes", "seed"), list(itertools.product(GRIDS, range(3))))
def test_the_quick_ways_give_what_scoring_afresh_gives(sizes, seed):
    task, values = with_ties(sizes, seed)
    rest = [np.delete(np.arange(len(values)), model) for model in range(len(values))]
    afresh = [conditional_mutual_information(subtask(task, kept), values[kept]) for kept in rest]
    assert leave_one_out(task, values) == pytest.approx(afresh, abs=1e-9)
    ranks = np.random.default_rng(seed).integers(0, 6, (40, len(values)))
    afresh = [100 * conditional_mutual_information(task, row) for row in ranks]
    assert score_batch(task, ranks) == pytest.approx(afresh, abs=1e-9)


def test_groups_too_large_for_a_byte_are_counted_in_full():
    task = simulated_task((1, 1, 3, 10, 10), np.random.default_rng(0))
    ranks = np.argsort(np.argsort(np.round(task.gaps), kind="stable"))
    expected = 100 * conditional_mutual_information(task, ranks)
    assert score_batch(task, ranks[None]) == pytest.approx([expected])


def test_errors_and_chance_levels_of_the_public_tasks_of_2020(shared):
    published = shared / "published"
    analysis = analyse_submission(
        read_references(published), read_predictions(published / "predictions" / "VR")
    )
    first, second = analysis.tasks.values()
    assert (first.standard_error, second.standard_error) == pytest.approx((2.6, 7.4), abs=0.05)
    assert (first.chance_95, second.chance_95) == pytest.approx((0.83, 3.8), abs=0.1)
    assert analysis.standard_error == pytest.approx(math.hypot(2.646, 7.387) / 2, abs=1e-3)
    assert first.chance_95 < analysis.chance_95 < second.chance_95
    assert analysis.worst_task == "task1_v4"
    assert not analysis.within_chance


def test_the_interval_holds_the_mean_score_of_redrawn_tasks():
    rng = np.random.default_rng(1)
    task = simulated_task((2, 2, 2, 2, 2), rng, noise=0)
    scores, errors = [], []
    for _ in range(80):
        gaps = task.gaps + rng.normal(0, 0.5, 32)
        redrawn, values = replace(task, gaps=tuple(gaps)), gaps + rng.normal(0, 0.5, 32)
        scores.append(100 * conditional_mutual_information(redrawn, values))
        errors.append(np.linalg.norm(influence(redrawn, values)))
    assert np.mean(np.abs(scores - np.mean(scores)) <= 1.96 * np.array(errors)) >= 0.9
    assert np.mean(errors) < 2 * np.std(scores)


def test_one_random_measure_in_twenty_beats_chance():
    rng = np.random.default_rng(2)
    task = simulated_task((2, 2, 2, 3), rng)
    level = Chance.of(shuffled_scores(task)).chance_95
    scores = [100 * conditional_mutual_information(task, rng.random(24)) for _ in range(400)]
    assert 0.025 < np.mean(np.array(scores) > level) < 0.08


def test_chance_depends_on_nothing_but_the_task_and_the_ties():
    task, values = with_ties((2, 2, 2, 3), 0)
    assert (shuffled_scores(task, np.arange(22.0)[::-1] ** 3) == shuffled_scores(task)).all()
    assert (shuffled_scores(task, values) != shuffled_scores(task)).any()


def test_luck_on_two_like_tasks_is_rarer_than_on_one():
    scores = shuffled_scores(simulated_task((2, 2, 2, 2), np.random.default_rng(0)))
    both = chance_of_average({"a": scores, "b": scores})
    assert both.mean == pytest.approx(scores.mean())
    assert both.chance_95 < Chance.of(scores).chance_95 - 1


def test_a_constant_has_no_error_no_tau_and_is_no_better_than_chance():
    task = simulated_task((2, 2, 2), np.random.default_rng(0))
    analysis = analyse_submission({"a": task}, {"a": named(task, [1e308] * 8)})
    assert (analysis.score, analysis.standard_error, analysis.within_chance) == (0, 0, True)
    assert analysis.tasks["a"].diagnostics.kendall_tau is None


@pytest.mark.parametrize(
    ("sizes", "mean", "level"), [((2,) * 5, 1.8, 3.9), ((2,) * 4, 6.4, 12.1), ((4,) * 3, 8.7, 11.2)]
)
def test_a_grids_chance_level_is_known_before_training(sizes, mean, level):
    chance = grid_chance(sizes)
    assert chance.mean == pytest.approx(mean, abs=0.3)
    assert chance.chance_95 == pytest.approx(level, abs=1)
    assert bool(chance_warnings(chance)) == (level > 5)


def test_a_grid_of_two_axes_has_no_chance_level():
    with pytest.raises(ScoringError, match="undefined"):
        grid_chance((4, 4))


def test_a_perfect_measure_loses_what_the_docs_say_when_negated(shared):
    tasks = read_references(shared / "sample_2020") | read_references(shared / "published")
    scores = {len(t.models): round(diagnose(t, t.gaps).negated_score) for t in tasks.values()}
    assert scores == {18: 58, 54: 81, 96: 90}


def test_tau_is_kendalls_and_shows_a_reversed_measure():
    task, values = with_ties((3, 3, 3, 2), 0)
    straight, reversed_ = diagnose(task, values), diagnose(task, -values)
    assert straight.kendall_tau == pytest.approx(stats.kendalltau(task.gaps, values).statistic)
    assert reversed_.kendall_tau == -straight.kendall_tau
    assert (straight.is_reversed, reversed_.is_reversed) == (False, True)


def test_granulated_tau_finds_the_hyperparameter_that_a_measure_gets_wrong():
    task = simulated_task((2, 3, 2, 1), np.random.default_rng(0))
    a, b, c, _ = (np.array(axis.levels) for axis in task.axes.values())
    found = diagnose(replace(task, gaps=tuple(a + 0.3 * b + 0.1 * c)), a - 0.3 * b)
    assert list(found.granulated_tau.values()) == [1, -1, 0, None]


def test_the_weakest_pair_sets_the_score():
    task = simulated_task((2, 2, 2, 2, 2), np.random.default_rng(3))
    a, b, *_ = (np.array(axis.levels) for axis in task.axes.values())
    found = diagnose(task, a + 2 * b)
    assert found.weakest_pair == ["hyperparameter 1", "hyperparameter 2"]
    assert [pair.score == 0 for pair in found.pairs] == [True] + [False] * 9


def estimate(score, *shares, task="a"):
    return Estimate(score, {task: np.array(shares, float)})


def test_shared_error_cancels_in_a_comparison_but_only_on_the_same_task():
    errors = difference_errors([estimate(0, 3, 0), estimate(0, 3, 1), estimate(0, 4, task="b")])
    assert errors[0] == pytest.approx([0, 1, 5])


def test_a_range_holds_the_ranks_of_those_that_cannot_be_told_apart():
    teams = [
        estimate(20, 9, 1, 0),
        estimate(19, 9, 0, 1),
        estimate(17, 9, 0, 0),
        estimate(1, 9, 0, 0),
    ]
    found = [(r.best, r.worst, r.ties_leader) for r in rank_ranges(teams)]
    assert found == [(1, 2, True), (1, 2, True), (3, 3, False), (4, 4, False)]
    assert [(r.best, r.worst) for r in rank_ranges([teams[0]] * 2)] == [(1, 2), (1, 2)]
    assert rank_ranges([]) == []


def test_a_rank_summary_has_the_distance_to_the_best_and_its_paired_error():
    found = summarize_ranks({"mine": estimate(10, 9, 2), "best": estimate(20, 9, 0)})
    assert astuple(found["mine"]) == (2, 2, False, 10, 2)
    assert astuple(found["best"]) == (1, 1, True, 0, 0)
    assert summarize_ranks({}) == {}


def test_the_ladder_wants_more_than_one_error_of_the_difference():
    step = estimate(10, 5, 0)
    assert is_ladder_step(None, estimate(0, 0, 0))
    assert [is_ladder_step(step, estimate(score, 5, 2)) for score in (9, 11.9, 12.1)] == [
        False,
        False,
        True,
    ]
    assert not is_ladder_step(step, step)


def fitness_of(gaps, examples):
    task = simulated_task((2, 2, 2, 2, 2), np.random.default_rng(0))
    return task_fitness(replace(task, gaps=tuple(gaps), test_accuracies=(0.8,) * 32), examples)


def test_fitness_sets_the_spread_of_gaps_against_the_test_sets_noise():
    gaps = np.random.default_rng(0).permutation(np.linspace(0.1, 0.2, 32))
    large, small, unknown = (fitness_of(gaps, size) for size in (10_000, 100, None))
    assert (large.test_noise, small.test_noise) == pytest.approx((0.4, 4))
    assert (large.gap_min, large.gap_max, large.tied_share) == pytest.approx((10, 20, 0))
    assert small.ceiling < 30 < 60 < large.ceiling
    assert large.warnings == unknown.warnings == []
    assert ["largely luck" in warning for warning in small.warnings] == [True]
    assert unknown.test_noise is unknown.ceiling is None


def test_fitness_warns_of_ties_and_of_an_undefined_metric():
    halves = fitness_of(np.random.default_rng(0).permutation([0.1, 0.3] * 16), None)
    assert halves.tied_share == pytest.approx(15 / 31)
    assert "48% of the pairs" in halves.warnings[-1]
    flat = fitness_of([0.1] * 32, 1000)
    assert flat.chance_95 is None
    assert "undefined" in flat.warnings[0]
