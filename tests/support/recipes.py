"""Recipes that train in seconds."""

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
