import hashlib
import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import numpy as np
import pytest

from scoring_program.metric import require_defined
from tasks_data.base.errors import InputError
from tasks_data.check import check_task
from tasks_data.models.model_config import Architecture
from tasks_data.reference import parse_reference, read_reference, reference_text
from tasks_data.storage.layout import open_tasks
from tasks_data.storage.shards import read_examples
from tasks_data.storage.weights import read_weights
from tasks_data.training.build import build_tasks
from tasks_data.training.datasets import load_split
from tasks_data.training.factory_families import FACTORY_FAMILIES, factory_config
from tasks_data.training.families import model_config
from tasks_data.training.recipe import RECIPES, find_recipe, read_recipe
from tasks_data.training.selection import part_of_grid
from tasks_data.training.settings import Data
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.validation import require_effective
from tests.support.recipes import add_untrained_models, write_recipe
from tests.support.tasks import write_model


@pytest.mark.slow
def test_training_writes_sound_tasks_and_resumes_with_the_same_models(tmp_path):
    recipes = [read_recipe(write_recipe(tmp_path, name, name)) for name in ("mlp", "vgg")]
    out = tmp_path / "out"
    with closing(build_tasks(recipes, out, jobs=1)) as models:
        next(models), next(models)
    kept, redone = (out / "input_data" / "mlp" / f"model_{n}" / "weights.hdf5" for n in (0, 1))
    written_at, weights = kept.stat().st_mtime_ns, read_weights(redone)
    (out / "reference_data" / "mlp" / "metrics" / "model_1.json").unlink()
    redone.write_text("cut short")

    assert len(list(build_tasks(recipes, out, jobs=1))) == 16
    assert kept.stat().st_mtime_ns == written_at
    np.testing.assert_equal(read_weights(redone), weights)
    with open_tasks(out) as tasks:
        assert [check_task(task) for task in tasks] == [[], []]
        for task in tasks:
            require_defined(read_reference(task.reference))
        metrics = json.loads(tasks[0].reference.read_text())["1"]["metrics"]
        hidden, hidden_bias, last, last_bias = weights
        for key, shards in (
            ("train_acc", tasks[0].train_shards),
            ("test_acc", tasks[0].test_shards),
        ):
            right = [
                (np.maximum(x.ravel() @ hidden + hidden_bias, 0) @ last + last_bias).argmax() == y
                for x, y in read_examples(shards)
            ]
            assert metrics[key] == pytest.approx(np.mean(right), abs=0.001)
    with pytest.raises(InputError, match="from another recipe, which differs in seed"):
        next(build_tasks([recipes[0].model_copy(update={"seed": 1})], out, jobs=1))


def test_the_examples_are_five_different_grids_of_five_axes():
    recipes = [read_recipe(path) for path in RECIPES.glob("*/*.yaml")]
    assert [(len(r.axes), len(r.grid())) for r in recipes] == [(5, 32)] * 5
    assert len({recipe.data for recipe in recipes}) == 5


def test_the_examples_keep_their_data_and_their_layers():
    digest = hashlib.sha256()
    for recipe in map(read_recipe, sorted(RECIPES.glob("*/*.yaml"))):
        split = load_split(recipe.data)
        configs = [model_config(recipe.family, point, (8, 8, 1), 10) for point in recipe.grid()]
        digest.update(b"".join(array.tobytes() for array in (*split.train, *split.test)))
        digest.update(json.dumps(configs).encode())
    assert digest.hexdigest()[:16] == "fd7b0dd574e50f6f"


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.yaml")))
def test_a_shipped_recipe_is_a_grid_of_32_or_more_that_differ(name):
    recipe, digits = read_recipe(find_recipe(name)), load_split(Data(dataset="digits"))
    require_effective(recipe, digits)
    assert len(recipe.grid()) >= 32
    for point in recipe.grid():
        if recipe.family in FACTORY_FAMILIES:
            assert factory_config(recipe.family, point, digits).arguments["classes"] == 10
            continue
        Architecture.model_validate(model_config(recipe.family, point, (32, 32, 3), 10))


def test_parts_share_out_the_grid_and_each_axis_evenly():
    for models, parts in ((32, 2), (32, 4), (54, 5), (8, 9)):
        shares = [part_of_grid(models, part, parts) for part in range(1, parts + 1)]
        assert sorted(number for share in shares for number in share) == list(range(models))
        assert np.ptp([len(share) for share in shares]) <= 1
    for part in (1, 2):
        for axis in range(5):
            assert sum(number >> axis & 1 for number in part_of_grid(32, part, 2)) == 8


def test_a_finished_task_holds_no_lock_file(tmp_path):
    task_build = TaskBuild(read_recipe(write_recipe(tmp_path)), tmp_path / "out")
    add_untrained_models(task_build)
    task_build.finish()

    models = {f"model_{number}" for number in range(8)}
    assert {path.name for path in task_build.folder.iterdir()} == {"dataset_1", *models}
    records = {"data.json", "metrics", "model_configs.json", "recipe.json"}
    assert {path.name for path in task_build.answers.iterdir()} == records
    with open_tasks(task_build.out) as (task,):
        assert check_task(task) == []


def test_a_build_waits_while_another_writes_to_the_same_task(tmp_path):
    first, second = (TaskBuild(read_recipe(write_recipe(tmp_path)), tmp_path) for _ in range(2))

    with ThreadPoolExecutor(1) as pool:
        with first._lock("task"):
            opening = pool.submit(second.open)
            assert wait([opening], timeout=0.2).not_done
        opening.result()

    assert (second.answers / "recipe.json").exists()


def test_a_build_that_an_earlier_version_began_goes_on(tmp_path):
    recipe = read_recipe(write_recipe(tmp_path, secret=None))
    answers = tmp_path / "reference_data" / "small"
    write_model(tmp_path / "input_data/small/model_3", [1], [], [])
    (answers / "metrics").mkdir(parents=True)
    (answers / "recipe.json").write_text(recipe.model_dump_json(exclude_unset=True))
    metrics = {"train_acc": 1, "test_acc": 0.5, "train_loss": 0.1, "epochs": 3}
    (answers / "metrics" / "model_3.json").write_text(json.dumps(metrics))
    assert list(TaskBuild(recipe, tmp_path).trained()) == [3]


@pytest.mark.slow
def test_a_model_that_diverges_is_stopped_and_the_check_names_it(tmp_path):
    path = write_recipe(tmp_path)
    text = path.read_text().replace("0.03]", "1.0e+30]")
    path.write_text(text + "fixed: {optimizer: sgd, weight_decay: 1}")
    task_build = TaskBuild(read_recipe(path), tmp_path)
    metrics = task_build.train(2, lambda epoch, loss: None)
    assert (metrics.train_loss, metrics.epochs, task_build.has_converged(metrics)) == (
        None,
        1,
        False,
    )
    with open_tasks(task_build.folder) as (task,):
        assert "model_2/weights.hdf5 holds weights that are not finite" in str(check_task(task))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("family:", "famly:", "famly: unknown key"),
        ("width:", "wdith:", "axes.wdith: unknown hyperparameter"),
        ("[4, 32]", "[4, 4]", "axes.width: .* each once"),
        ("[4, 32]", "[4, 0.5]", "axes.width: 0.5"),
        ("[4, 32]", "[4]", "three hyperparameters that vary"),
        ("batch_size:", "width:", "width is given twice"),
        ("family: ", "family:\N{NO-BREAK SPACE}", "no-break space"),
        ("axes:", "\taxes:", "line 4"),
        ("[0.003, 0.03]", "[0.003, 3e-3]", "axes.learning_rate: .* each once"),
        ("[0.003, 0.03]", "[0.003, .inf]", "axes.learning_rate: .inf"),
        ("width: [4, 32]", "optimizer: [adam, adma]", "axes.optimizer: adma: .* 'rmsprop'"),
        ("[4, 32]", str(list(range(1, 300))), "1,196 models"),
        ("stop:", "optimizer: sgd\nstop:", "optimizer: put it under fixed"),
        ("seed: 0}", "length: 9}", "data: length has no meaning for the dataset digits"),
        ("small", "../réseau", "The name '../réseau' will not do for a task. Use up to 100 of"),
        ("mlp", "!!binary é", "is not valid YAML"),
        ("[4, 32]", "&a [*a]", "with its aliases it has over 100,000 values"),
        ("[4, 32]", '[4, "\\ud800"]', "not valid YAML: .* surrogates not allowed"),
        ("[4, 32]", f"[4, {10**400}]", "axes.width: .* less than"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, old, new, message):
    path = write_recipe(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_recipe(path)


def test_a_value_means_what_it_looks_like(tmp_path):
    path = write_recipe(tmp_path, "2027_01", seed="010")
    text = path.read_text().replace("[4, 32]", "[010, 1_000]").replace("0.03]", "1e-2]")
    path.write_text(text.replace("batch_size: [20, 50]", "batch_norm: [no, True]"))
    recipe = read_recipe(path)
    assert (recipe.name, recipe.data.seed) == ("2027_01", 10)
    assert json.dumps([*recipe.axes.values()]) == "[[10, 1000], [0.003, 0.01], [false, true]]"


def test_the_epochs_of_a_schedule_can_be_an_axis(tmp_path):
    path = write_recipe(tmp_path)
    text = path.read_text().replace("width: [4, 32]", "decay_epochs: [[2], [2, 4]]")
    path.write_text(text + "fixed: {schedule: step}")
    recipe = read_recipe(path)
    require_effective(recipe, load_split(recipe.data))
    answers = reference_text(recipe.grid_axes(), [{"metrics": {"train_acc": 1, "test_acc": 0}}] * 8)
    axis = parse_reference(answers.encode(), "answers").axes["decay_epochs"]
    assert (axis.values, axis.levels) == (([2], [2, 4]), (0,) * 4 + (1,) * 4)


@pytest.mark.parametrize(("written", "found"), [("~/a.npz", "home/a.npz"), ("~a.npz", "~a.npz")])
def test_a_tilde_is_read_as_a_shell_reads_it(tmp_path, monkeypatch, written, found):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    path = write_recipe(tmp_path)
    path.write_text(path.read_text().replace("digits", f"npz, path: {written}"))
    assert read_recipe(path).data.path == tmp_path / found
