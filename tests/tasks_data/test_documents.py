"""Reference data and predictions, as people write them."""

import json

import pytest

from tasks_data.base.errors import InputError
from tasks_data.predictions import read_predictions
from tasks_data.reference import parse_reference
from tests.support.tasks import zip_folder


def reference(possible, *current, keys=("20", "model_3")):
    entries = [
        {
            "hparams": {"x": {"possible_values": possible, "current_value": value}},
            "metrics": {"train_acc": 1, "test_acc": 0.75},
        }
        for value in current
    ]
    return parse_reference(json.dumps(dict(zip(keys, entries, strict=True))).encode(), "answers")


@pytest.mark.parametrize(
    ("possible", "first", "second"),
    [
        ([256, 512], "256", 512.0),
        (["0.001", "0.01"], 1e-3, "1e-2"),
        ([True, False], "True", 0),
        (["relu", "nan"], "relu", "nan"),
    ],
)
def test_a_value_matches_its_possible_value_in_any_spelling(possible, first, second):
    parsed = reference(possible, first, second)
    assert parsed.models == ("model_3", "model_20")
    assert (parsed.axes["x"].levels, parsed.gaps) == ((1, 0), (0.25, 0.25))


def test_a_value_off_the_grid_and_a_repeated_model_are_named():
    with pytest.raises(InputError, match="model_3 has x = 3, which is not among"):
        reference([1, 2], 1, 3)
    with pytest.raises(InputError, match="lists model_3 twice"):
        reference([1, 2], 1, 2, keys=("3", "model_3"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_predictions_are_read_from_a_file_a_folder_or_a_zip(tmp_path, encoding):
    file = tmp_path / "all" / "run" / "task.v1.predict"
    file.parent.mkdir(parents=True)
    file.write_text('{"1": "2",\r\n "model_0": "EXCEEDED"}\r\n', encoding)
    file.with_name("._task.v1.predict").write_bytes(b"\0\5")
    for path in (file, file.parent, zip_folder(tmp_path / "all")):
        assert read_predictions(path) == {"task.v1": {"model_0": None, "model_1": 2.0}}


@pytest.mark.parametrize("name", ["t.v1.json", "t.v1.predict.json", "t.v1.predict.txt"])
def test_one_file_of_predictions_may_have_the_suffix_that_an_editor_gave_it(tmp_path, name):
    (tmp_path / name).write_text('{"model_0": 2}')
    assert read_predictions(tmp_path / name) == {"t.v1": {"model_0": 2.0}}
    with pytest.raises(InputError, match=r"holds no TASK\.predict file\. Rename"):
        read_predictions(tmp_path)


def test_predictions_in_another_form_are_told_the_accepted_ones(tmp_path):
    (tmp_path / "task.csv").write_text("model_0,2")
    with pytest.raises(InputError, match=r"TASK\.predict or TASK\.json file, folder or zip"):
        read_predictions(tmp_path / "task.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"model_0": null}', "model_0: expected a number"),
        ('{"model_0": true}', "model_0: expected a number"),
        ('{"model_0": "1,5"}', "model_0: .*valid number"),
        ('{"model_0": 1, "model_0": 2}', "model_0 is given twice"),
        ('{"model_\\ud800": 1}', "not valid JSON: .* surrogates not allowed"),
        ("[1]", "valid dictionary"),
        ("", "not valid JSON"),
    ],
)
def test_bad_predictions_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.predict").write_text(text)
    with pytest.raises(InputError, match=f"a.predict.*{message}"):
        read_predictions(tmp_path)


def test_a_model_may_have_a_number_of_any_length():
    assert reference([1, 2], 1, 2, keys=("9" * 5000, "3")).models[0] == "model_3"
