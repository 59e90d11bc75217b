import json
from contextlib import closing

import numpy as np
import pytest

from scoring_program.metric import require_defined
from tasks_data.check import check_task
from tasks_data.errors import InputError
from tasks_data.layout import open_tasks
from tasks_data.reference import read_reference
from tasks_data.shards import read_examples
from tasks_data.training.build import build_tasks
from tasks_data.training.recipe import EXAMPLES, read_recipe
from tasks_data.weights import read_weights
from tests.support.recipes import write_recipe


def test_training_writes_sound_tasks_and_resumes_with_the_same_models(tmp_path):
    recipes = [read_recipe(write_recipe(tmp_path, name, name)) for name in ("mlp", "vgg", "nin")]
    out = tmp_path / "out"
    with closing(build_tasks(recipes, out, jobs=1)) as models:
        next(models), next(models)
    kept, redone = (out / "input_data" / "mlp" / f"model_{n}" / "weights.hdf5" for n in (0, 1))
    written_at, weights = kept.stat().st_mtime_ns, read_weights(redone)
    (out / "reference_data" / "mlp" / "metrics" / "model_1.json").unlink()
    redone.write_text("cut short")

    assert len(list(build_tasks(recipes, out, jobs=1))) == 24
    assert kept.stat().st_mtime_ns == written_at
    assert all(map(np.array_equal, read_weights(redone), weights))
    with open_tasks(out) as tasks:
        assert [check_task(task) for task in tasks] == [[], [], []]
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
    with pytest.raises(InputError, match="from another recipe"):
        next(build_tasks([recipes[0].model_copy(update={"seed": 1})], out, jobs=1))


def test_the_examples_are_five_different_grids_of_five_axes():
    recipes = [read_recipe(path) for path in EXAMPLES.rglob("*.yaml")]
    assert [(len(r.axes), len(r.grid())) for r in recipes] == [(5, 32)] * 5
    assert len({recipe.data for recipe in recipes}) == 5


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
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, old, new, message):
    path = write_recipe(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_recipe(path)
