"""Nothing is scored against accuracies that cannot be right."""

import json

import pytest
from click.testing import CliRunner

from pgdl.cli import main
from scoring_program import score
from scoring_program.fitness import task_fitness
from scoring_program.task_problems import task_problems
from tasks_data.base.errors import InputError
from tasks_data.predictions import write_predictions
from tasks_data.reference import read_reference
from tasks_data.storage.layout import open_tasks
from tests.support.tasks import with_accuracies, write_task


@pytest.fixture
def reference_file(tmp_path):
    """With a perfect measure's values beside them."""
    path = write_task(tmp_path, examples=1) / "reference_data/task_a/model_configs.json"
    reference = read_reference(path)
    write_predictions(tmp_path, "task_a", dict(zip(reference.models, reference.gaps, strict=True)))
    return path


def change(path, how):
    path.write_text(with_accuracies(path.read_text(), how))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (lambda n, a, b: (a, 100 * b), "test_acc outside 0 to 1 for model_0"),
        (lambda n, a, b: (100 * a, b), r"train_acc outside 0 to 1 for model_0 \(100\)"),
        (lambda n, a, b: (99, 93.5) if n == 3 else (a, b), r"for model_3 \(93.5\)\. Write"),
        (lambda n, a, b: (a, b) if n == 3 else (99, 100 * b), "outside 0 to 1 for model_0"),
        (lambda n, a, b: (a, -1 if n == 3 else b), r"for model_3 \(-1\)\. Write"),
        (lambda n, a, b: (1.001, b), r"model_0 \(1.001\)"),
        (lambda n, a, b: (1000 * a, 1000 * b), "outside 0 to 1"),
        (lambda n, a, b: (True, b), "train_acc: expected a number, not true"),
    ],
)
def test_they_are_refused_and_are_a_problem_of_a_public_task_too(
    reference_file, tmp_path, how, message
):
    change(reference_file, how)
    with pytest.raises(InputError, match=message) as error:
        read_reference(reference_file)
    with open_tasks(tmp_path) as (task,):
        problems = [problem.text for problem in task_problems(task, scored=False)]
    assert (
        problems == str(error.value).replace(f"{reference_file.parent}/", "task_a: ").splitlines()
    )


def test_no_command_gives_a_score(reference_file, tmp_path):
    change(reference_file, lambda n, a, b: (a, 100 * b))
    folder, out = str(tmp_path), str(tmp_path / "out")
    for command, arguments in (
        (main, ["score", folder, folder]),
        (main, ["run", "weight_norm", folder]),
        (main, ["compare", "weight_norm", "--tasks", folder]),
        (score.main, [folder, folder, out]),
    ):
        result = CliRunner().invoke(command, arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "model_configs.json has a test_acc outside 0 to 1" in result.stderr


def test_a_file_that_is_wholly_in_percent_is_read_so(reference_file, tmp_path):
    before = read_reference(reference_file)
    change(reference_file, lambda n, a, b: (100 * a, 100 * b))
    after = read_reference(reference_file)
    assert after.gaps + after.test_accuracies == pytest.approx(before.gaps + before.test_accuracies)
    result = CliRunner().invoke(main, ["score", str(tmp_path), str(tmp_path), "--json"])
    assert json.loads(result.stdout)["score"] == pytest.approx(100)


def test_the_fitness_report_tells_of_accuracies_that_look_swapped(reference_file):
    def warns():
        return "may be swapped" in " ".join(task_fitness(read_reference(reference_file)).warnings)

    assert not warns()
    change(reference_file, lambda n, a, b: (b, a))
    assert warns()
