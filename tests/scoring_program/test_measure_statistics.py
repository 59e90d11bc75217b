"""The quick statistics equal their definitions, computed here pair by pair."""

import math
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy.stats import kendalltau

from scoring_program.batched import score_batch
from scoring_program.chance import chance_of_best, shuffled_scores, simulated_task
from scoring_program.jackknife import leave_one_out
from scoring_program.kendall import tau_influence
from scoring_program.measure_statistics import measure_statistics
from scoring_program.metric import conditional_mutual_information
from scoring_program.pair_counts import PairOutcomes, dense_ranks
from scoring_program.sign_error import environment_errors
from tasks_data.reference import Axis, Reference, numbered


def task_of(points, gaps):
    axes = {
        name: Axis(tuple(range(max(column) + 1)), tuple(column.tolist()))
        for name, column in zip("abc", np.transpose(points), strict=False)
    }
    models = tuple(map(str, range(len(gaps))))
    return Reference(models, tuple(gaps), axes, settings=numbered(map(tuple, points)))


def sweep(seed, most_seeds=7):
    """A shuffled 2x3x3 grid with missing cells, unequal repeats, and ties in gaps and values."""
    rng = np.random.default_rng(seed)
    cells = np.array(list(product(range(2), range(3), range(3))))
    points = rng.permutation(cells.repeat(rng.integers(most_seeds + 1, size=18), axis=0))
    gaps = np.round(points @ [0.06, 0.03, 0.01] + rng.normal(0, 0.02, len(points)), 2)
    return points, gaps, np.round(gaps + rng.normal(0, 0.05, len(gaps)), 2)


def ranks_of(task, values, test_size=10_000):
    predictions = {"t": dict(zip(task.models, values, strict=True))}
    return measure_statistics({"t": task}, predictions, {"t": test_size}, unscored=["t"]).ranks


@pytest.mark.parametrize("count", [1, 7, 128, 129, 256, 257, 700])
def test_pairs_are_counted_as_by_comparing_each(count):
    gaps, values, groups = np.random.default_rng(count).integers(0, (20, 9, 2), (count, 3)).T
    groups = dense_ranks(groups)
    outcomes = 2 * np.greater.outer(gaps, gaps) + np.greater.outer(values, values)
    members = np.eye(groups.max() + 1)[groups]
    by_model = np.stack([(outcomes == each) @ members for each in range(4)], axis=-1)
    by_cell = np.einsum("ag,aho->gho", members, by_model)
    found = PairOutcomes(gaps, values)
    assert (found.by_model(groups) == by_model).all()
    assert (found.by_cell(groups) == by_cell).all()
    assert (found.within(groups) == by_cell.diagonal().T).all()


@pytest.mark.parametrize(("seed", "most_seeds"), [(0, 7), (1, 7), (2, 20)])
def test_the_sign_error_and_the_taus_follow_their_definitions(seed, most_seeds):
    points, gaps, values = sweep(seed, most_seeds)
    errors, signs = {axis: [] for axis in "abc"}, {axis: [] for axis in "abc"}
    for first, second in permutations(np.unique(points, axis=0), 2):
        if (first != second).sum() != 1:
            continue
        axis, weights, losses = "abc"[(first != second).argmax()], [], []
        for a, b in product(*(np.flatnonzero((points == p).all(1)) for p in (first, second))):
            signs[axis].append(np.sign(gaps[a] - gaps[b]) * np.sign(values[a] - values[b]))
            p = max(0, 1 - 2 * math.exp(-2 * 10_000 * ((gaps[a] - gaps[b]) / 2) ** 2))
            weights.append(max(0, p**2 - 0.5))
            losses.append((1 - signs[axis][-1]) / 2)
        if any(weights) and sum(weights) ** 2 / np.square(weights).sum() >= 12 - 1e-5:
            errors[axis].append(np.average(losses, weights=weights))

    found, pooled = ranks_of(task_of(points, gaps), values), np.concatenate([*errors.values()])
    for axis in "abc":
        assert sorted(found.environments[axis]) == pytest.approx(sorted(errors[axis]))
        assert found.granulated_tau[axis] == pytest.approx(np.mean(signs[axis]))
    assert found.sign_error.environments == len(pooled) > 0
    assert (found.sign_error.mean, found.sign_error.p90, found.sign_error.max) == pytest.approx(
        (pooled.mean(), np.percentile(pooled, 90), pooled.max())
    )
    assert found.psi == pytest.approx(np.mean([np.mean(each) for each in signs.values()]))
    assert found.wrong_order_share == pytest.approx(
        np.mean((1 - np.concatenate([*signs.values()])) / 2)
    )
    assert found.tau.value == pytest.approx(kendalltau(gaps, values).statistic)


def test_twelve_pairs_of_all_but_equal_weight_count_and_eleven_do_not():
    twelve = task_of([[0]] * 3 + [[1]] * 4, [0.1, 0.1, 0.11, 0.15, 0.16, 0.2, 0.2])
    assert environment_errors(twelve, [1, 2, 9, 3, 4, 5, 6], 10_000)["a"] == pytest.approx(
        [1 / 3] * 2, abs=1e-3
    )
    eleven = task_of([[0]] + [[1]] * 11, [0.1] + [0.3] * 11)
    assert environment_errors(eleven, range(12), 10_000)["a"].size == 0


def test_an_environment_of_more_pairs_than_one_batch_is_summed_whole():
    task = task_of([[0]] * 400 + [[1]] * 400, [0.1] * 400 + [0.3] * 400)
    values = [2] * 100 + [0] * 300 + [1] * 400
    assert environment_errors(task, values, 10_000)["a"] == pytest.approx([0.25] * 2)


def test_the_score_given_fewer_hyperparameters_is_that_given_constant_ones():
    points, gaps, values = sweep(3)
    found = ranks_of(task_of(points, gaps), values).scores_given
    for given, kept in (((), (0, 0)), (("a",), (1, 0)), (("a", "b"), (1, 1))):
        score = conditional_mutual_information(task_of(points[:, :2] * kept, gaps), values)
        assert found[given] == pytest.approx(100 * score)


def test_the_jackknife_leaves_out_all_repeats_of_a_setting():
    points, gaps, values = sweep(4, 20)
    task = task_of(points, gaps)
    units = np.array(task.settings)
    rest = [units != unit for unit in range(units.max() + 1)]
    scores = [conditional_mutual_information(task_of(points[k], gaps[k]), values[k]) for k in rest]
    assert leave_one_out(task, values) == pytest.approx(scores)
    taus = [kendalltau(gaps[kept], values[kept]).statistic for kept in rest]
    error = math.sqrt(len(taus) - 1) * np.std(taus)
    assert np.linalg.norm(tau_influence(gaps, values, units)) == pytest.approx(error)


def test_copies_of_a_run_do_not_narrow_the_interval_and_a_perfect_order_has_one():
    task = simulated_task((2, 3, 4), np.random.default_rng(0))
    points, gaps = np.transpose([axis.levels for axis in task.axes.values()]), np.array(task.gaps)
    values = gaps + np.random.default_rng(1).normal(size=24)
    once = ranks_of(task_of(points, gaps), values).tau
    copied = ranks_of(task_of(points.repeat(5, 0), gaps.repeat(5)), values.repeat(5)).tau
    assert copied.interval == pytest.approx(once.interval)
    assert once.interval[0] < once.value < once.interval[1]
    assert ranks_of(task, gaps).tau.interval == pytest.approx((0.7, 1), abs=0.01)


def test_a_task_of_large_groups_is_scored_in_a_batch_as_it_is_alone():
    rng = np.random.default_rng(0)
    task = task_of(rng.integers(2, size=(1500, 3)), rng.random(1500))
    ranks = dense_ranks(np.round(task.gaps + rng.random(1500), 2))
    expected = 100 * conditional_mutual_information(task, ranks)
    assert score_batch(replace(task, settings=()), ranks[None]) == pytest.approx([expected])


def test_the_best_of_twenty_random_measures_rarely_beats_its_chance_level():
    rng = np.random.default_rng(0)
    task = simulated_task((2, 2, 2, 3), rng)
    shuffled = shuffled_scores(task)
    bests = score_batch(task, rng.random((8000, 24)).argsort()).reshape(-1, 20).max(axis=1)
    assert chance_of_best(shuffled, 1) == pytest.approx(np.percentile(shuffled, 95))
    assert 0 < np.mean(bests > chance_of_best(shuffled, 20)) < 0.07
