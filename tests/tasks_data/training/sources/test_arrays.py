"""A user's .npz file as a recipe's dataset."""

import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tests.tasks_data.training.pictures import LABELS, assert_holds, pictures


@pytest.mark.parametrize(
    "labels", [LABELS + 1, LABELS[:, None] * 1.0, np.eye(3)[LABELS], np.array([*"abc"])[LABELS]]
)
def test_an_npz_with_labels_of_any_kind(tmp_path, labels):
    x = pictures(4, 5)
    np.savez(
        tmp_path / "d.npz", X_train=x[:20], y_train=labels[:20], x_test=x[20:], y_test=labels[20:]
    )
    assert_holds(load_split(Data(dataset="npz", path=tmp_path / "d.npz")), x[..., None], 10)


def test_a_matrix_of_integers_is_token_ids(tmp_path):
    np.savez(tmp_path / "d.npz", x=np.arange(60).reshape(30, 2), y=LABELS)
    split = load_split(Data(dataset="npz", path=tmp_path / "d.npz"))
    assert (split.vocabulary, split.train.inputs.dtype, len(split.test.labels)) == (60, "int32", 6)


@pytest.mark.parametrize(
    ("arrays", "settings", "message"),
    [
        ({"y": None}, {}, "lacks y. .* It holds x"),
        ({"y": LABELS[:5]}, {}, r"30 examples, and its labels have the shape \(5,\)"),
        ({"y": LABELS / 7}, {}, "not whole numbers"),
        ({"y": np.arange(30)}, {}, "30 different labels on 30 examples"),
        ({"x": np.full((30, 2), np.nan)}, {}, "not finite"),
        ({"x": np.full((30, 2), 1e300)}, {}, "not finite as a float32"),
        ({"y": LABELS * 1e300}, {}, "not whole numbers"),
        ({"y": LABELS.astype("M8[s]")}, {}, "labels of the type datetime64"),
        ({"x": np.full((30, 2), None)}, {}, "not an .npz file of plain arrays"),
        ({}, {"train_size": 30}, "data.train_size: 30 is more than the 29"),
        ({}, {"train_size": 25, "test_size": 6}, "data.test_size: 6 is more than the 5"),
        ({}, {"image_size": 8}, "only images of bytes"),
    ],
)
def test_a_fault_in_the_data_is_named(tmp_path, arrays, settings, message):
    arrays = {"x": np.zeros((30, 2)), "y": LABELS} | arrays
    np.savez(tmp_path / "d.npz", **{name: a for name, a in arrays.items() if a is not None})
    with pytest.raises(InputError, match=message):
        load_split(Data(dataset="npz", path=tmp_path / "d.npz", **settings))
