"""What the studies compute, apart from training."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import floats, integers

from starting_kit.studies import decomposition, double_descent, early_stopping, toy_problem
from starting_kit.studies.curves import (
    checkpoints,
    correlations,
    fall_from_peak,
    largest_rise,
    smoothed,
)
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Results
from starting_kit.studies.spectra import spectrum_columns
from starting_kit.studies.stopping_rule import StoppingRule
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data, Hyperparameters
from tests.support.tu_folders import write_tu


@hypothesis_settings(max_examples=40)
@given(
    arrays(float, array_shapes(min_dims=3, max_dims=3, min_side=2), elements=floats(-1000, 1000)),
    integers(0, 100),
)
def test_bias_and_variance_add_up_to_the_loss(logits, seed):
    labels = np.random.default_rng(seed).integers(logits.shape[2], size=logits.shape[1])
    for decompose in decomposition.DECOMPOSITIONS.values():
        loss, bias, variance, beta = decompose(logits, labels)
        np.testing.assert_allclose(bias + beta * variance, loss, rtol=1e-9, atol=1e-9)
        assert min(bias.min(), variance.min()) > -1e-9


def test_the_parts_of_two_models_that_mirror_each_other():
    logits, label = np.log([[[0.8, 0.2]], [[0.2, 0.8]]]), np.array([0])
    assert np.ravel(decomposition.squared(logits, label)) == pytest.approx([0.68, 0.5, 0.18, 1])
    expected = [-math.log(0.4), math.log(2), math.log(1.25), 1]
    assert np.ravel(decomposition.cross_entropy(logits, label)) == pytest.approx(expected)


def test_dissent_hurts_where_the_majority_is_right_and_may_help_where_it_is_wrong():
    votes = np.array([[0, 0, 0, 1, 2], [1, 1, 1, 0, 2], [1, 1, 1, 1, 1]]).T
    parts = decomposition.zero_one(np.eye(3)[votes], np.zeros(3, int))
    np.testing.assert_allclose(parts, [[0.4, 0.8, 1], [0, 1, 1], [0.4, 0.4, 0], [1, -0.5, 0]])


def rule_after(values, **options):
    rule = StoppingRule(**options)
    for value in values:
        rule.add(value)
    return rule.picked, rule.stopped


def test_the_rule_picks_the_lowest_average_and_stops_ten_epochs_later():
    # The ten values around the vertex, at epoch 20.5, end at epoch 25.
    valley = [abs(epoch - 20.5) for epoch in range(1, 41)]
    assert rule_after(valley) == (25, 35)
    assert rule_after(valley[:34]) == (25, None)
    assert rule_after(valley + [0] * 20) == (25, 35)


def test_one_low_epoch_does_not_fool_the_rule_and_a_diverged_model_stops_it():
    assert rule_after([5, 5, 1, 9, 2, 2, 9, 9], window=2, patience=3) == (6, None)
    assert rule_after([3, 2, math.nan, math.nan], patience=2) == (2, 4)


def test_the_summary_gives_the_mean_and_spread_of_each_seeds_pick():
    epochs = np.arange(1, 41)
    table = pd.concat(
        pd.DataFrame(
            {
                "seed": seed,
                "epoch": epochs,
                "optimization_variance": abs(epochs - vertex),
                "optimization_variance_true_labels": abs(epochs - 10.5),
                "test_error": 0.1 + abs(epochs - 15.25) / 100,
            }
        )
        for seed, vertex in enumerate([20.5, 24.5, 28.5])
    )
    lines = early_stopping.summary(table)
    assert lines[0] == "Mean ± standard deviation over the 3 seeds 0 to 2."
    assert lines[1].startswith("Best: epoch 15 ± 0, test error 10.")
    assert lines[5].endswith(
        "epoch 29 ± 4, test error 23.8% ± 4.0%. The rule stops in 2 of 3 seeds."
    )
    assert lines[6].endswith("of the rule on test error: 9.0 ± 4.0 points.")
    assert lines[9].startswith("  Picked: epoch 15 ± 0,")


def test_smoothing_averages_the_epochs_within_a_factor():
    curves = pd.DataFrame({0: [1.0, 2, 4, 6, 8]}, index=[1, 10, 14, 20, 100])
    assert list(smoothed(curves, 1.5)[0]) == [1, 3, 4, 5, 8]


def test_one_seeds_spike_is_no_second_descent():
    curves = pd.DataFrame({0: [1, 9, 3, 3], 1: [1, 2, 4, 3], 2: [1, 2, 4, 3]})
    assert list(fall_from_peak(curves)) == [0, -1, -1]
    assert list(fall_from_peak(curves[[1, 2]])) == [1, 1]
    assert list(fall_from_peak(curves[[0]])) == [6]


def test_a_second_descent_counts_in_the_seeds_where_it_is_beyond_the_test_sets_noise():
    rows = [
        (seed, epoch, error, share)
        for seed, last, shares in [(0, 0.29, [1, 3, 2]), (1, 0.2, [1, 2, 3]), (2, 0.11, [1, 3, 2])]
        for epoch, error, share in zip([1, 10, 100], [0.1, 0.3, last], shares, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["seed", "epoch", "test_error", "high_share"])
    table = table.assign(shuffled_error=np.nan, test_samples=400, high_share_detrended=table.epoch)
    *_, descent, spectrum = double_descent.summary(table)
    assert descent.startswith("Second descent: 10.0 ± 9.0 points. In 2 of 3 seeds")
    assert descent.endswith("standard error of 2.0 points.")
    assert spectrum.endswith("falls in 2 of 3 seeds, and without each line's trend in 0 of 3.")


def test_the_largest_rise_need_not_start_at_the_minimum():
    assert largest_rise(pd.Series([9, 3, 4, 7, 1, 2], [1, 2, 4, 8, 16, 32])) == (2, 8)
    assert largest_rise(pd.Series([3, 2, 2])) is None


def test_checkpoints_are_distinct_and_end_with_the_last_epoch():
    assert checkpoints(1000, 4) == [1, 10, 100, 1000]
    assert checkpoints(3, 40) == [1, 2, 3]


def test_a_constant_curve_has_no_correlation():
    assert correlations(pd.DataFrame([1, 2, 3]), pd.DataFrame([5, 5, 5])) == "undefined"


def test_the_share_of_high_frequencies_counts_a_constant_as_the_slides_do():
    curve = 1 + 2 * np.cos(2 * np.pi * 5 * np.arange(128) / 128)
    columns = spectrum_columns(curve[None, :, None])
    assert [columns[f"A_{k}"] for k in (0, 5, 64)] == pytest.approx([128**2, 128**2, 0])
    assert columns["high_share"] == pytest.approx(0.5)


def test_the_toy_problems_lines_cross_at_its_one_wrong_label():
    toy = toy_problem.toy_experiment(2, 0.6, 1, 0, Framework.TORCH)
    inputs, labels = toy.train
    assert np.ptp(inputs[:, 2]) == pytest.approx(0.6)
    np.testing.assert_array_equal(toy.mislabelled, labels != (inputs[:, 2] < 0))
    (wrong,) = inputs[toy.mislabelled]
    on, off = toy_problem.lines(0.6).values()
    np.testing.assert_allclose([on.mean(axis=0), off.mean(axis=0)], [wrong, wrong], atol=1e-6)
    assert (on[-1] - on[0]) @ (off[-1] - off[0]) == 0
    assert not inputs[:, 1].any() and not on[:, 1].any()


def test_the_toy_problems_claims_are_judged_from_the_epoch_of_memorization():
    def run(seed, memorized, off_accuracy, off_share):
        shared = {"depth": 3, "separation": 0.4, "seed": seed, "epoch": [1, 2, 3, 4]}
        shared |= {"memorized": np.bool_(memorized), "high_share_detrended": 0.5}
        on = {"manifold": "on", "accuracy": [0.5, 1, 1, 0.9], "high_share": [9, 1, 2, 3]}
        off = {"manifold": "off", "accuracy": off_accuracy, "high_share": off_share}
        return pd.concat([pd.DataFrame(shared | on), pd.DataFrame(shared | off)])

    runs = [
        run(0, [0, 1, 1, 1], [1, 0.7, 0.8, 0.9], [1, 4, 3, 2]),
        run(1, [0, 1, 1, 1], [0.1, 1, 0.8, 0.9], [9, 2, 4, 3]),
        run(2, [0, 0, 0, 0], [0.1, 0.7, 0.8, 0.9], [5, 4, 3, 2]),
    ]
    assert toy_problem.claim_counts(pd.concat(runs)).loc[3, 0.4].to_dict() == {
        **{"seeds": 3, "memorized": 2, "on_grows": 2, "on_falls": 2},
        **{"off_fades": 1, "detrended": 0, "off_rises": 1, "recovers": 2},
    }


def test_shuffled_examples_are_those_whose_label_became_wrong():
    data = Data(dataset="digits", train_size=1000, label_noise=0.1)
    experiment = Experiment.on(data, "mlp", Hyperparameters(), 1, Framework.TORCH)
    clean = load_split(Data(dataset="digits", train_size=1000)).train
    np.testing.assert_array_equal(experiment.train.inputs, clean.inputs)
    np.testing.assert_array_equal(experiment.mislabelled, experiment.train.labels != clean.labels)
    assert 80 <= experiment.mislabelled.sum() < 100


def test_graphs_are_refused_without_advice_to_try_a_family_for_them(tmp_path):
    data = Data(dataset="tu", path=write_tu(tmp_path / "rings"))
    with pytest.raises(InputError, match="The studies cannot train on graphs"):
        Experiment.on(data, "mlp", Hyperparameters(), 1, Framework.TORCH)


def test_a_run_that_is_cut_short_keeps_its_rows_and_can_start_again(tmp_path):
    def rows():
        yield {"epoch": 1, "error": np.float64(0.5)}
        raise KeyboardInterrupt

    results = Results(tmp_path, "study")
    with pytest.raises(KeyboardInterrupt):
        results.record(rows(), {})
    assert results.unfinished.read_text() == "epoch,error\n1,0.5\n"
    results.require_unused()
