"""Recipes that train in seconds."""

import json

import numpy as np

from tests.support.tasks import write_model

SMALL_RECIPE = """\
name: {name}
data: {{dataset: digits, train_size: 100, {secret}label_noise: 0.2, seed: {seed}}}
family: {family}
axes:
  width: [4, 32]
  learning_rate: [0.003, 0.03]
  batch_size: [20, 50]
stop: {{training_loss: 0.1, max_epochs: 15}}
"""


def write_recipe(folder, name="small", family="mlp", seed=0, secret=False):
    """Writes a small recipe and returns its path. With `secret=None` that key is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.yaml"
    setting = "" if secret is None else f"secret: {json.dumps(secret)}, "
    path.write_text(SMALL_RECIPE.format(name=name, family=family, seed=seed, secret=setting))
    return path


def add_untrained_models(task_build, numbers=range(8), **recorded):
    """Begins a build on the digits, and leaves these models in it as if it had trained them."""
    task_build.open()
    (task_build.answers / "metrics").mkdir(exist_ok=True)
    layers = [{"layer_name": "Flatten"}, {"layer_name": "Dense", "units": 10}]
    for number in numbers:
        weights = [[], [np.ones((64, 10), np.float32), np.ones(10, np.float32)]]
        write_model(task_build.folder / f"model_{number}", [8, 8, 1], layers, weights)
        metrics = {"train_acc": 1, "test_acc": 5 * number % 8 / 8, "train_loss": 0.1, "epochs": 3}
        path = task_build.answers / "metrics" / f"model_{number}.json"
        path.write_text(json.dumps(metrics | recorded))


def write_reviews(path, count=120, seed=0):
    """A CSV of made-up texts, in which two words of six tell the label."""
    rng = np.random.default_rng(seed)
    telling = {"bad": ["dull", "slow", "flat"], "fair": ["fine", "okay"], "good": ["fun", "warm"]}
    lines = ["text,label"]
    for label in rng.choice(list(telling), count):
        words = [*rng.choice(telling[label], 2), *(f"w{n}" for n in rng.integers(30, size=4))]
        lines.append(f"{' '.join(rng.permutation(words))},{label}")
    path.write_text("\n".join(lines))
    return path
