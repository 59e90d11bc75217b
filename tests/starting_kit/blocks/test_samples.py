import numpy as np
import pytest
import tensorflow as tf

from starting_kit.blocks.mixup import mixup
from starting_kit.blocks.samples import (
    Examples,
    balanced_sample,
    sample,
    sample_in_batches,
    several_samples,
)
from tests.starting_kit.networks import dataset_of


def numbered(labels):
    return dataset_of(np.arange(len(labels)), labels)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_sample_reaches_every_class_of_a_set_that_is_sorted_by_class(rng):
    inputs, labels = sample(numbered(np.arange(5000) // 1000), 100, rng)
    assert len(set(inputs)) == 100 and set(labels) == set(range(5))
    np.testing.assert_equal(labels, inputs // 1000)


def test_batches_hold_a_smaller_set_exactly_once(rng):
    batches = [batch.inputs for batch in sample_in_batches(numbered([0] * 10), 99, 4, rng)]
    assert [len(batch) for batch in batches] == [4, 4, 2]
    assert sorted(np.concatenate(batches)) == list(range(10))


@pytest.mark.parametrize("available", [12, 30])
def test_several_samples_differ_and_overlap_only_where_they_must(available, rng):
    drawn = [frozenset(s.inputs) for s in several_samples(numbered([0] * available), 3, 10, rng)]
    assert [len(one) for one in set(drawn)] == [10, 10, 10]
    assert len(frozenset.union(*drawn)) == available


def test_only_the_generator_decides_the_sample():
    def draw(seed, global_seed):
        tf.random.set_seed(global_seed)
        return list(sample(numbered([0] * 100), 10, np.random.default_rng(seed)).inputs)

    assert draw(0, 1) == draw(0, 2) != draw(1, 1)


def test_a_balanced_sample_takes_all_of_a_small_class_and_does_without_a_missing_one(rng):
    truth = np.repeat([0, 1, 3], [80, 20, 2])
    inputs, labels = balanced_sample(numbered(truth), 5, 4, rng)
    assert list(np.bincount(labels)) == [5, 5, 0, 2] and len(set(inputs)) == 12
    np.testing.assert_equal(labels, truth[np.int32(inputs)])


@pytest.mark.parametrize(
    ("change", "size", "message"),
    [
        (lambda dataset: dataset.take(0), 1, "not empty"),
        (lambda dataset: dataset.repeat(), 1, "known length"),
        (lambda dataset: dataset.filter(lambda x, y: y == 0), 1, "known length"),
        (lambda dataset: dataset, 0, "at least one example"),
    ],
)
def test_what_cannot_be_sampled_is_named(change, size, message, rng):
    with pytest.raises(ValueError, match=message):
        sample(change(numbered([0, 1])), size, rng)


def test_mixup_mixes_inputs_and_labels_alike_by_beta_weights(rng):
    labels = np.arange(1000)
    inputs, soft = mixup(Examples(np.eye(1000, dtype=np.float32), labels), 1000, 2.0, rng)
    np.testing.assert_equal(inputs, soft)
    np.testing.assert_allclose(soft.sum(axis=1), 1, rtol=1e-6)
    assert np.diag(soft).var() == pytest.approx(1 / 20, rel=0.1)
