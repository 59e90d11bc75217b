"""What --param, --seed, --model and --limit mean."""

import math

import pytest

from ingestion_program.contract.local_call import parse_value
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.local.model_choice import choose_models
from pgdl.local.saving.kept_files import folder_name
from pgdl.local.sweep import Sweep, describe_call, parameters_to_json
from tasks_data.base.errors import InputError
from tasks_data.storage.layout import open_tasks
from tests.support.tasks import write_task


def calls(parameters, seeds=(), **signatures):
    sources = {
        n: f"def complexity(m, d, {s}): ..." for n, s in (signatures or {"x": "**_"}).items()
    }
    codes = {name: SubmissionFiles({"complexity.py": s.encode()}) for name, s in sources.items()}
    return Sweep.parse(parameters, seeds).calls(codes)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 011,1e-3, inf", [1, 11, 0.001, math.inf]),
        ("true,False,none,1.0", [True, False, None, 1.0]),
        ("l2,a b,it's,__import__('os')", ["l2", "a b", "it's", "__import__('os')"]),
        ("'1','a,b',[1,2],(3,'x,')", ["1", "a,b", [1, 2], (3, "x,")]),
    ],
)
def test_a_value_reaches_the_function_with_its_type(text, values):
    found = calls([f"p={text}"])["x"]
    assert [repr(parse_value(call.parameters[0][1])) for call in found] == list(map(repr, values))


def test_each_measure_gets_every_combination_of_what_it_takes():
    found = calls(["k=1,inf", "how=a,'1'"], ["3,4"], both="k=0, *, how=0", one="k=0", none="")
    assert [describe_call(call) for call in found["both"][1::2]] == [
        *("how=a k=1 seed=4", "how=a k=inf seed=4", "how='1' k=1 seed=4", "how='1' k=inf seed=4")
    ]
    assert [len(each) for each in found.values()] == [8, 4, 2]
    assert parameters_to_json(found["both"][2]) == {"how": "a", "k": "inf"}


@pytest.mark.parametrize(
    ("parameters", "seeds", "message"),
    [
        (["k"], [], "write NAME=VALUE"),
        (["k=1,,2"], [], "a value is empty"),
        (["k=[1,2"], [], "no Python literal"),
        (["k=1", "k=01"], [], "--param k has a value twice"),
        (["kk=1"], [], "No measure has the parameter kk. mine takes k, seed"),
        (["seed=1"], ["0"], "beside --seed"),
        ([], ["-1"], "whole numbers"),
        ([f"{name}=1,2" for name in "abcdefghij"], [], "1,024 combinations"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(parameters, seeds, message):
    with pytest.raises(InputError, match=message):
        calls(parameters, seeds, mine="program_dir, k=0, seed=0")


def test_models_are_chosen_by_any_of_their_names(tmp_path):
    write_task(write_task(tmp_path, "a", examples=1), "b", examples=1)
    with open_tasks(tmp_path) as tasks:
        assert choose_models(tasks, ["b/7,model_2", "b/model_0"], None) == {
            "a": ["model_2"],
            "b": ["model_0", "model_2", "model_7"],
        }
        assert choose_models(tasks, ["a/5", "a/3"], 1) == {"a": ["model_3"]}
        with pytest.raises(InputError, match=r"no model '8'\. a has model_0"):
            choose_models(tasks, ["8"], None)


def test_every_row_gets_a_folder_of_its_own_below_out():
    names = list(map(folder_name, ["..", "../x", "__x", "a b", "a,b", "a_b", "x" * 300, "x" * 301]))
    assert len(set(names)) == len(names)
    assert not any("/" in name or name.startswith(".") or len(name) > 70 for name in names)
