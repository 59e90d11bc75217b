"""Recipes that train in seconds."""

import numpy as np

SMALL_RECIPE = """\
name: {name}
data: {{dataset: digits, train_size: 100, label_noise: 0.2, seed: {seed}}}
family: {family}
axes:
  width: [4, 32]
  learning_rate: [0.003, 0.03]
  batch_size: [20, 50]
stop: {{training_loss: 0.1, max_epochs: 15}}
"""


def write_recipe(folder, name="small", family="mlp", seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.yaml"
    path.write_text(SMALL_RECIPE.format(name=name, family=family, seed=seed))
    return path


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
