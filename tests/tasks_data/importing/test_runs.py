import pandas as pd
import pytest

from tasks_data.base.errors import InputError
from tasks_data.importing.runs import default_axes, read_runs


@pytest.fixture
def table(tmp_path):
    (tmp_path / "m").mkdir()
    for name in "abc":
        (tmp_path / "m" / name).touch()

    def write(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return write


def test_a_table_as_spreadsheets_and_pandas_keep_it(table, tmp_path):
    path = table(
        "Model;rate;bn;Train acc;test_acc;Note;Seed\n"
        "m\\a;0,5;TRUE;99,5 %;0,9;ok;1\nm/b;0.5;false;1;85%;OK;2\n"
    )
    models = [tmp_path / "m/a", tmp_path / "m/b"]
    columns = {"bn": [True, False], "Train acc": [0.995, 1], "test_acc": [0.9, 0.85]}
    for runs, _ in (read_runs(path), read_runs(pd.DataFrame(columns | {"model": models}))):
        assert default_axes(runs) == ["bn"]
        assert [(run.model, run.row["bn"], run.metrics) for run in runs] == [
            (models[0], True, {"train_acc": 0.995, "test_acc": 0.9}),
            (models[1], False, {"train_acc": 1, "test_acc": 0.85}),
        ]


def test_runs_without_a_model_or_a_result_have_failed(table):
    path = table("model,train_acc,test_acc,a\nm/a,,0.9,1\nm/b,,nan,2\nm/x,,0.9,3\n,,0.9,4\n")
    (run,), failures = read_runs(path)
    assert run.metrics == {"test_acc": 0.9}
    assert failures == {
        f"{path}, line 3 (m/b)": "it has no value for test_acc",
        f"{path}, line 4 (m/x)": "there is no such file",
        f"{path}, line 5": "it names no model",
    }


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("m/b,95,0.9", "line 3: train_acc is '95'. Write it as"),
        ("m/b,1,1e999999999", "line 3: test_acc is '1e999999999'"),
        ("m/../m/a,1,0.9", "line 3 .* names the same model as .*line 2"),
    ],
)
def test_a_fault_in_a_table_is_named(table, second, message):
    with pytest.raises(InputError, match=message):
        read_runs(table(f"model,train_acc,test_acc\nm/a,1,0.9\n{second}"))


@pytest.mark.parametrize(
    "other", [None, [["model", "rate"], ["a.h5", 1]], {"model": ["a.h5"]}, pd.Series(["a.h5"])]
)
def test_a_table_of_another_type_is_refused(other):
    with pytest.raises(InputError, match="a pandas DataFrame or a list of dicts: "):
        read_runs(other)
