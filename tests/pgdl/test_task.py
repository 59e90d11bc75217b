"""pgdl task build and check."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from pgdl.task import task
from tasks_data.storage.weights import read_weights
from tasks_data.training.recipe import read_recipe
from tasks_data.training.task_build import TaskBuild
from tests.support.commands import are_gone, eventually, pgdl, running
from tests.support.recipes import add_untrained_models, write_recipe, write_reviews

pytestmark = pytest.mark.long

RECIPE = """\
name: reviews
data: {dataset: texts, path: reviews.csv, label_noise: 0.2, length: 6}
family: text
axes:
  width: [4, 8]
  optimizer: [adam, sgd]
  batch_size: [24, 48]
fixed: {learning_rate: 5e-2}
stop: {training_loss: 0.3, max_epochs: 15}
"""


def build(*arguments):
    """In this process, which spares a start; the trainers are still processes of their own."""
    return CliRunner().invoke(task, ["build", *map(str, arguments)])


def weights(out, number):
    return read_weights(out / f"input_data/reviews/model_{number}/weights.hdf5")


@pytest.mark.slow
def test_a_secret_task_is_killed_resumed_shared_retrained_and_checked(tmp_path):
    recipe, here, there = tmp_path / "recipe.yaml", tmp_path / "here", tmp_path / "there"
    recipe.write_text(RECIPE)
    write_reviews(tmp_path / "reviews.csv")
    answers = here / "reference_data" / "reviews"

    with running("task", "build", recipe, "--out", here, "--jobs", 1) as first:
        first.wait_for(r"model_1: \d+ epochs")
        trainers = first.descendants()
        first.process.kill()
        eventually(lambda: are_gone(trainers), 20)
        assert first.output.index("Warning: Random values score above") < first.output.index(
            "model_0: "
        )
    assert not (answers / "model_configs.json").exists()
    assert (answers / "secret.txt").stat().st_mode & 0o077 == 0

    part = (recipe, "--out", there, "--jobs", 1, "--part", "2/2")
    assert "All parts need one secret" in str(build(*part).exception)
    assert "4 of 8 models are here" in build(*part, "--secret", answers / "secret.txt").output
    np.testing.assert_equal(weights(there, 1), weights(here, 1))
    shutil.copytree(there, here, dirs_exist_ok=True)

    resumed = build(recipe, "--out", here, "--jobs", 1).output
    assert "reviews is complete" in resumed
    assert "model_6: " in resumed
    assert "model_0: " not in resumed and "model_7: " not in resumed
    before = json.loads((answers / "model_configs.json").read_text())
    short = [f"model_{n}" for n, model in before.items() if model["metrics"]["train_loss"] > 0.3]
    assert 0 < len(short) < 8
    assert [line.split()[0] for line in resumed.splitlines() if line[:8].strip() in short] == short

    again = build(recipe, "--out", here, "--jobs", 1, "--retrain", short[0], "--max-epochs", 300)
    after = json.loads((answers / "model_configs.json").read_text())
    assert [f"model_{n}" for n in after if after[n] != before[n]] == short[:1], again.output
    assert after[short[0][6:]]["metrics"]["train_loss"] <= 0.3
    record = json.loads((answers / "metrics" / f"{short[0]}.json").read_text())
    assert (record["attempt"], record["max_epochs"]) == (1, 300)

    shutil.copy(
        here / "input_data/reviews/model_7/weights.hdf5", here / "input_data/reviews/model_0"
    )
    checked = pgdl("task", "check", here, "--json")
    report = json.loads(checked.stdout)["tasks"]["reviews"]
    assert checked.returncode == 2
    assert [problem[:28] for problem in report["problems"]] == ["reviews: model_0/weights_ini"]
    assert (report["fitness"]["models"], report["fitness"]["test_examples"]) == (8, 24)
    assert report["secret"] is True

    write_reviews(tmp_path / "reviews.csv", seed=1)
    assert "holds models from other data" in str(build(recipe, "--out", here).exception)


@pytest.mark.slow
def test_the_check_names_a_missing_secret_and_impossible_accuracies(tmp_path):
    for name, recorded in (("open", {}), ("percent", {"test_acc": 93.5})):
        task_build = TaskBuild(read_recipe(write_recipe(tmp_path, name)), tmp_path / "out")
        add_untrained_models(task_build, **recorded)
        task_build.finish()
    checked = pgdl("task", "check", tmp_path / "out")
    assert checked.returncode == 2
    assert "open: Every file is sound" in checked.stdout
    assert "open is built with secret: false" in checked.stderr
    assert "percent: model_configs.json has a test_acc outside 0 to 1" in checked.stdout


def test_a_dry_run_gives_the_chance_level_and_writes_nothing(tmp_path):
    result = build("digits_mlp", "--out", tmp_path / "out", "--dry-run")
    assert result.exit_code == 0
    assert "Chance level: 4." in result.stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("secret", "more", "warning"),
    [
        (None, "", "exactly the test set"),
        (True, ", test_size: 97", "1,600 unused examples"),
        (False, "", "anyone with its recipe and data can rebuild its answers"),
    ],
)
def test_public_data_is_warned_of_with_or_without_a_secret(tmp_path, secret, more, warning):
    recipe = write_recipe(tmp_path, secret=secret)
    recipe.write_text(recipe.read_text().replace("seed: 0", f"seed: 0{more}"))
    warnings = build(recipe, "--out", tmp_path / "out", "--dry-run").stderr
    assert warning in warnings and "digits is public" in warnings
    assert ("secret: false" in warnings) == (secret is False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mlp", "text", "family: text needs token ids, and the dataset has inputs of the shape"),
        ("[20, 50]", "[100, 200]", "axes.batch_size: 100 and 200 train the same models"),
        ("width: [4, 32]", "stages: [2, 3]", "axes.stages: 2 and 3 train the same models"),
        ("stop:", "fixed: {momentum: 0.5}\nstop:", "fixed.momentum changes nothing"),
        ("stop:", "fixed: {dense_layers: 0}\nstop:", "fixed.dense_layers changes nothing"),
        ("train_size: 100", "train_size: 5000", "data.train_size: 5,000 is more than"),
        ("digits", "npz, path: absent.npz", "absent.npz does not exist"),
        pytest.param("digits", f"npz, path: {'x' * 300}", "x does not exist", id="a long path"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, old, new, message):
    recipe = write_recipe(tmp_path)
    recipe.write_text(recipe.read_text().replace(old, new))
    assert message in str(build(recipe, "--out", tmp_path / "out").exception)
    assert not (tmp_path / "out").exists()
