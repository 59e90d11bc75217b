"""Building a task of the families `gcn` and `gin`."""

import json

import pytest

from tasks_data.base.errors import InputError, TaskError
from tasks_data.check import check_task
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import open_tasks
from tasks_data.training.recipe import find_recipe, read_recipe
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.validation import require_effective
from tests.support.environments import require_torch, require_torch_geometric
from tests.support.tu_folders import write_tu

torch = require_torch()
require_torch_geometric()

from tasks_data.torch.dataset import load_dataset  # noqa: E402
from tasks_data.torch.model import load_model  # noqa: E402


def build(tmp_path, out, family="gin", **fixed):
    recipe = read_recipe(find_recipe("graphs"), write_tu(tmp_path / "rings"))
    changes = {"family": family, "fixed": recipe.fixed.model_copy(update=fixed)}
    return TaskBuild(recipe.model_copy(update=changes).with_data(secret=False), tmp_path / out)


def train(task_build, *numbers):
    return [task_build.train(number, lambda epoch, loss: None, max_epochs=3) for number in numbers]


@pytest.mark.parametrize("family", ["gcn", "gin"])
def test_a_submission_gets_the_model_that_was_trained_in_whatever_order(tmp_path, family):
    task_build, again = build(tmp_path, "a", family), build(tmp_path, "b", family)
    require_effective(task_build.recipe.model_copy(update={"axes": {"depth": [1, 2]}}), again.split)
    (metrics,), _ = train(task_build, 12), train(again, 0, 12)
    task_build._write_data(task_build.split)
    with open_tasks(task_build.folder) as (task,), decoded(task) as folder:
        (batch, labels), files = load_dataset(folder)[:], task.models["model_12"]

    assert check_task(task, needs_reference=False) == []
    loss = torch.nn.functional.cross_entropy(load_model(files)(batch), labels)
    assert loss.item() == pytest.approx(metrics.train_loss, rel=1e-4)
    assert (
        files.weights.read_bytes() == (again.folder / "model_12" / files.weights.name).read_bytes()
    )


def test_a_check_compares_the_graphs_with_the_configs_and_dataset_json(tmp_path):
    task_build = build(tmp_path, "a")
    train(task_build, 0)
    task_build._write_data(task_build.split)

    def problems():
        with open_tasks(task_build.folder) as (task,):
            return " ".join(problem.text for problem in check_task(task, needs_reference=False))

    config = task_build.folder / "model_0/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"input_shape": [4]}))
    assert "input_shape is (4,), but the data's is (3,)" in problems()
    (task_build.folder / "dataset_1/dataset.json").write_text('{"inputs": "as_given"}')
    assert "The shards hold graphs" in problems()


def test_models_from_other_edges_are_not_mixed_in(tmp_path):
    task_build = build(tmp_path, "a")
    task_build.open()
    train(task_build, 0)
    edges = write_tu(tmp_path / "other") / "RINGS_A.txt"
    edges.write_text("".join(edges.read_text().splitlines(keepends=True)[1:]))
    with pytest.raises(TaskError, match="holds models from other data"):
        TaskBuild(task_build.recipe.with_data(path=edges.parent), tmp_path / "a").trained()


@pytest.mark.parametrize(
    ("family", "fixed", "message"),
    [
        ("mlp", {}, "and the dataset has graphs. Try gin"),
        ("gcn", {"augmentation": "flip"}, "augmentation needs images, and the dataset has graphs"),
        ("gcn", {"heads": 2}, "fixed.heads changes nothing"),
    ],
)
def test_a_setting_that_does_not_fit_is_named(tmp_path, family, fixed, message):
    with pytest.raises(InputError, match=message):
        task_build = build(tmp_path, "a", family, **fixed)
        require_effective(task_build.recipe, task_build.split)
