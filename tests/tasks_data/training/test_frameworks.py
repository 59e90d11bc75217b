"""Which framework trains a build, and that a build keeps to one."""

import json
import shutil
import sys

import pytest

from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import open_tasks
from tasks_data.training.recipe import read_recipe
from tasks_data.training.task_build import TaskBuild
from tests.support.environments import require_torch
from tests.support.recipes import add_untrained_models, write_recipe


def task_build(folder, extra="", out="out", **options):
    path = write_recipe(folder, **options)
    path.write_text(path.read_text() + extra)
    return TaskBuild(read_recipe(path), folder / out)


def train(build, numbers):
    require_torch()
    build.open()
    for number in numbers:
        build.train(number, lambda epoch, loss: None)


def test_the_default_is_tensorflow_where_it_is_installed(tmp_path, monkeypatch):
    require_torch()
    assert task_build(tmp_path).framework is Framework.TENSORFLOW
    assert task_build(tmp_path, "framework: PyTorch").framework is Framework.TORCH
    assert task_build(tmp_path, family="transformer").framework is Framework.TORCH
    with pytest.raises(InputError, match="transformer trains only with torch"):
        task_build(tmp_path, "framework: tensorflow", family="transformer")
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert task_build(tmp_path).framework is Framework.TORCH


def test_a_build_that_names_no_framework_was_begun_with_tensorflow(tmp_path, monkeypatch):
    begun = task_build(tmp_path)
    add_untrained_models(begun, [3], fingerprint=begun._fingerprint)
    stored = begun.recipe.model_dump_json(exclude={"framework"})
    (begun.answers / "recipe.json").write_text(stored)
    assert list(task_build(tmp_path, "framework: tensorflow").trained()) == [3]
    with pytest.raises(InputError, match="another recipe, which differs in framework"):
        task_build(tmp_path, "framework: torch")
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(InputError, match="was begun with TensorFlow, which is not installed"):
        task_build(tmp_path).require_framework()


def test_parts_from_two_frameworks_are_not_mixed(tmp_path):
    train(task_build(tmp_path, "framework: torch"), [1])
    resumed = task_build(tmp_path)
    assert (resumed.framework, list(resumed.trained())) == (Framework.TORCH, [1])
    add_untrained_models(task_build(tmp_path, out="other"), [2])
    shutil.copytree(tmp_path / "other", tmp_path / "out", dirs_exist_ok=True)
    with pytest.raises(InputError, match="holds models from another framework: model_1"):
        task_build(tmp_path).trained()


@pytest.mark.slow
@pytest.mark.parametrize("family", ["mlp", "transformer"])
def test_models_are_the_same_in_any_order_and_make_a_sound_task(tmp_path, family):
    whole, part = (task_build(tmp_path, "framework: torch", out, family=family) for out in "ab")
    train(whole, range(8))
    train(part, [5])
    files = [{p.name: p.read_bytes() for p in b.folder.glob("model_5/*")} for b in (whole, part)]
    assert files[0] == files[1] and len(files[0]) == 3
    assert part.train(5, lambda epoch, loss: None, again=True).attempt == 1
    assert part.metrics(5).train_loss != whole.metrics(5).train_loss
    with open_tasks(whole.finish()) as (task,):
        assert check_task(task) == []
        assert "framework" not in json.loads(task.reference.read_text())["0"]["metrics"]


def test_a_setting_under_both_fixed_and_axes_is_refused_unless_its_build_is_begun(tmp_path):
    with pytest.raises(InputError, match="both fixed and axes set width"):
        task_build(tmp_path, "fixed: {width: 64}")
    add_untrained_models(task_build(tmp_path), [3])
    assert list(task_build(tmp_path, "fixed: {width: 64}").trained()) == [3]
