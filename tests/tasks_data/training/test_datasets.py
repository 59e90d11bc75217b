"""How a dataset is split, with label noise or a secret."""

import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tests.tasks_data.training.pictures import numbers, write_fashion


def test_noise_changes_only_training_labels():
    clean, noisy = (
        load_split(Data(dataset="digits", train_size=1000, label_noise=share)) for share in (0, 0.3)
    )
    np.testing.assert_equal((*noisy.test, noisy.train.inputs), (*clean.test, clean.train.inputs))
    assert np.mean(noisy.train.labels != clean.train.labels) == pytest.approx(0.27, abs=0.02)


def test_a_secret_draws_the_split_from_all_examples_and_reorders_the_classes(tmp_path):
    write_fashion(tmp_path)
    data = Data(dataset="fashion_mnist", path=tmp_path, secret=True)
    splits = [load_split(data, secret) for secret in range(1, 6)]
    for split in splits:
        assert sorted([*numbers(split.train), *numbers(split.test)]) == list(range(30))
        for part in (split.train, split.test):
            assert [int(split.class_names[y]) for y in part.labels] == list(numbers(part) % 3)
    assert len({frozenset(numbers(split.test)) for split in splits}) == 5
    assert len({split.class_names for split in splits}) > 1
    with pytest.raises(InputError, match="needs the task's secret"):
        load_split(data)
