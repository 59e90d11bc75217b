"""What the studies compute, apart from training."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import floats, integers

from starting_kit.studies import decomposition, early_stopping, toy_problem
from starting_kit.studies.curves import checkpoints, correlation, largest_rise
from starting_kit.studies.experiment import Experiment
from starting_kit.studies.results import Results
from starting_kit.studies.spectra import spectrum_columns
from starting_kit.studies.stopping_rule import StoppingRule
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data, Hyperparameters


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


def test_the_summary_names_the_picked_and_the_best_epoch():
    epochs = np.arange(1, 41)
    table = pd.DataFrame({"epoch": epochs, "test_samples": 400})
    table["optimization_variance"] = abs(epochs - 20.5)
    table["test_error"] = 0.1 + abs(epochs - 15) / 100
    assert early_stopping.summary(table)[:2] == [
        "Picked: epoch 25, test error 20.0% ± 2.0%. The rule stops at epoch 35.",
        "Best: epoch 15, test error 10.0% ± 1.5%.",
    ]


def test_the_largest_rise_need_not_start_at_the_minimum():
    assert largest_rise(pd.Series([9, 3, 4, 7, 1, 2], [1, 2, 4, 8, 16, 32])) == (2, 8)
    assert largest_rise(pd.Series([3, 2, 2])) is None


def test_checkpoints_are_distinct_and_end_with_the_last_epoch():
    assert checkpoints(1000, 4) == [1, 10, 100, 1000]
    assert checkpoints(3, 40) == [1, 2, 3]


def test_a_constant_curve_has_no_correlation():
    assert correlation(pd.Series([1, 2, 3]), pd.Series([5, 5, 5])) == "undefined"


def test_the_share_of_high_frequencies_counts_a_constant_as_the_slides_do():
    curve = 1 + 2 * np.cos(2 * np.pi * 5 * np.arange(128) / 128)
    columns = spectrum_columns(curve[None, :, None])
    assert [columns[f"A_{k}"] for k in (0, 5, 64)] == pytest.approx([128**2, 128**2, 0])
    assert columns["high_share"] == pytest.approx(0.5)


def test_the_toy_problems_lines_cross_at_its_one_wrong_label():
    inputs, labels = toy_problem.training_set()
    (wrong,) = inputs[labels != (inputs[:, 2] < 0)]
    on, off = toy_problem.LINES["on"], toy_problem.LINES["off"]
    np.testing.assert_allclose([on.mean(axis=0), off.mean(axis=0)], [wrong, wrong], atol=1e-6)
    assert (on[-1] - on[0]) @ (off[-1] - off[0]) == 0
    assert not inputs[:, 1].any() and not on[:, 1].any()


def test_shuffled_examples_are_those_whose_label_became_wrong():
    data = Data(dataset="digits", train_size=1000, label_noise=0.1)
    experiment = Experiment.on(data, "mlp", Hyperparameters(), 1)
    clean = load_split(Data(dataset="digits", train_size=1000)).train
    np.testing.assert_array_equal(experiment.train.inputs, clean.inputs)
    np.testing.assert_array_equal(experiment.mislabelled, experiment.train.labels != clean.labels)
    assert 80 <= experiment.mislabelled.sum() < 100


def test_a_run_that_is_cut_short_keeps_its_rows_and_can_start_again(tmp_path):
    def rows():
        yield {"epoch": 1, "error": np.float64(0.5)}
        raise KeyboardInterrupt

    results = Results(tmp_path, "study")
    with pytest.raises(KeyboardInterrupt):
        results.record(rows(), {})
    assert results.unfinished.read_text() == "epoch,error\n1,0.5\n"
    results.require_unused()
