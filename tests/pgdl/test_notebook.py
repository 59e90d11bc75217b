import json
import sys

import pytest

from tasks_data.runtime.frameworks import Framework
from tests.support.commands import pgdl
from tests.support.environments import require_torch
from tests.support.tasks import write_task

pytestmark = pytest.mark.slow

ENTRIES = {
    Framework.TENSORFLOW: """
import keras, numpy as np, tensorflow as tf
def complexity(model, dataset):
    assert isinstance(model, keras.Model)
    noisy = dataset.map(lambda x, y: x + tf.random.normal(tf.shape(x)), tf.data.AUTOTUNE)
    logits = model(next(iter(noisy.shuffle(9).batch(5))))
    return tf.reduce_mean(logits**2) * np.random.default_rng().random()
""",
    Framework.TORCH: """
import numpy as np, torch
def complexity(model, dataset):
    x, _ = next(iter(torch.utils.data.DataLoader(dataset, 5, shuffle=True)))
    return model(x + torch.randn_like(x)).square().mean() * np.random.default_rng().random()
""",
}
NOTEBOOK = """
import json, runpy, sys
import numpy as np
from pgdl.notebook import evaluate
from starting_kit import load_task
task = load_task(sys.argv[2], framework=sys.argv[3])
complexity = runpy.run_path(sys.argv[1])["complexity"]
results = [evaluate(complexity, task) for _ in range(2)]
assert results[0].values == results[1].values
both = lambda model, dataset: {"mine": complexity(model, dataset), "one": 1}
assert evaluate(both, task, seed=0).named["mine"].score == results[0].score
assert evaluate(complexity, task, seed=1).values != results[0].values
assert np.random.bit_generator.randbits is __import__("secrets").randbits
print(json.dumps([results[0].score, results[0].values]))
"""


@pytest.mark.parametrize("framework", Framework)
def test_evaluate_gives_the_runners_values_every_time(framework, tmp_path):
    if framework is Framework.TORCH:
        require_torch()
    (entry := tmp_path / "complexity.py").write_text(ENTRIES[framework])
    tasks = write_task(tmp_path / "tasks")
    notebook = pgdl("-c", NOTEBOOK, entry, tasks, framework, program=[sys.executable])
    assert notebook.returncode == 0, notebook.stderr
    score, values = json.loads(notebook.stdout)
    run = json.loads(pgdl("run", entry, tasks, "--jobs", 1, "--json").stdout)
    assert values == pytest.approx(run["tasks"]["task_a"]["values"], rel=1e-5)
    assert score == run["score"]


def test_a_notebook_that_already_has_keras_3_is_refused(tmp_path):
    script = "import sys, tensorflow, starting_kit; starting_kit.load_task(sys.argv[1])"
    tasks = write_task(tmp_path / "tasks")
    result = pgdl("-c", script, tasks, program=[sys.executable], TF_USE_LEGACY_KERAS=0)
    assert "call load_task before you import tensorflow" in result.stderr
