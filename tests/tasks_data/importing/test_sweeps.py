"""Imports sweeps that are no full grid, and zoos that have no test set."""

import numpy as np
import pytest
import tf_keras as keras
from click.testing import CliRunner

from pgdl.cli import main
from scoring_program.task_problems import task_problems
from tasks_data.base.errors import InputError
from tasks_data.importing import import_task
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks

RNG = np.random.default_rng(0)
TRAIN, TEST = ((RNG.normal(size=(200, 4)), RNG.integers(3, size=200)) for _ in range(2))


def linear(kernel):
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(3, use_bias=False)])
    model.set_weights([kernel])
    return model


def accuracy(kernel, examples):
    return np.mean((examples[0] @ kernel).argmax(axis=1) == examples[1])


def test_a_random_search_with_seeds_and_failed_runs_becomes_a_task_that_a_site_takes(tmp_path):
    kernels = np.random.default_rng(1).normal(size=(12, 4, 3))
    kernels[2] = np.nan
    table = [
        {"model": linear(k), "lr": 0.5 ** (n // 2), "a": n % 4 < 2, "b": n % 6 < 2, "seed": n % 2}
        for n, k in enumerate(kernels)
    ]
    options = {"name": "a", "train": TRAIN, "test": TEST, "bins": 2}
    with pytest.raises(InputError, match=r"Row 2: its weights are not finite.*\n.*--skip-failed"):
        import_task(table, tmp_path, **options)
    assert list(tmp_path.iterdir()) == []

    said = []
    table.append(table[0] | {"model": tmp_path / "gone.keras"})
    folder = import_task(table, tmp_path, skip_failed=True, report=said.append, **options)
    assert [text[:15] for text in said if "Left out" in text] == [
        "Left out Row 12",
        "Left out Row 2:",
    ]
    assert "0.03125 to 0.125 (6 runs), 0.25 to 1 (5 runs)" in "".join(said)
    with open_tasks(folder) as (task,):
        assert task_problems(task, scored=True) == []
        reference = read_reference(task.reference)
    assert reference.models == tuple(f"model_{n}" for n in range(11))
    assert reference.settings == (0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 5)
    gaps = [accuracy(k, TRAIN) - accuracy(k, TEST) for k in np.delete(kernels, 2, axis=0)]
    assert reference.gaps == pytest.approx(gaps)
    assert not (folder / "model_names.json").exists()


def test_a_thin_design_is_refused_before_any_model_is_read(tmp_path):
    table = [{"model": object(), "a": n % 2, "b": n % 3, "c": n < 3} for n in range(6)]
    with pytest.raises(InputError, match=r"too thin to score: 6 of the 6 models .* --axis"):
        import_task(table, tmp_path, name="a", train=TRAIN, test=TEST)


@pytest.mark.slow
def test_with_no_test_set_the_users_own_files_are_ranked(tmp_path):
    for name, size in (("big", 3), ("small", 1), ("middle", 2)):
        linear(size * np.eye(4, 3)).save(tmp_path / f"{name}.keras")
    (tmp_path / "t.csv").write_text("model\nbig.keras\nsmall.keras\nmiddle.keras\n")
    np.savez(tmp_path / "d.npz", x_train=TRAIN[0], y_train=TRAIN[1])
    (tmp_path / "complexity.py").write_text(
        "def complexity(model, dataset):\n    return float(model.get_weights()[0].max())\n"
    )

    def pgdl(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout

    out, ranked = tmp_path / "out", ["small.keras", "middle.keras", "big.keras"]
    text = pgdl("task", "import", tmp_path / "t.csv", "--data", tmp_path / "d.npz", "--out", out)
    assert text.endswith(f"pgdl run MEASURE {out}/input_data/t\n")
    text = pgdl("run", tmp_path / "complexity.py", out, "--out", tmp_path / "report")
    assert [line.split()[1] for line in text.splitlines()[-3:]] == ranked
    assert "middle.keras" in (tmp_path / "report/report.html").read_text()
