import numpy as np
import pytest

from starting_kit.blocks.permutation import shuffled_rows
from starting_kit.blocks.tensorflow.samples import shuffled_batches
from tests.starting_kit.networks import dataset_of


@pytest.mark.parametrize(
    ("count", "size", "batch_size"), [(1, 1, 1), (10, 99, 3), (1000, 1000, 999), (70_001, 50, 7)]
)
@pytest.mark.parametrize("seeds", [(1, 2), (2**62 - 1, 2**40 + 12345)])
def test_the_rows_are_those_that_tensorflows_shuffle_reads(count, size, batch_size, seeds):
    dataset = dataset_of(np.zeros(count), np.arange(count))
    expected = [rows for _, rows in shuffled_batches(dataset, size, batch_size, seeds)]
    np.testing.assert_equal(list(shuffled_rows(count, size, batch_size, seeds)), expected)
