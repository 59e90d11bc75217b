"""Reference data of any shape is scored, or refused, under a cap on memory and CPU time."""

import numpy as np
import pytest

from scoring_program.analysis import analyse_submission
from scoring_program.chance import simulated_task
from scoring_program.metric import conditional_mutual_information
from scoring_program.runs import analyze
from scoring_program.task_problems import metric_problems
from tasks_data.base.errors import InputError
from tasks_data.reference import Axis, Reference, read_reference
from tests.support.capped import ACCEPTED, run_capped


def task_of(columns):
    """A task with random gaps, and a hyperparameter for each row of levels."""
    axes = {
        f"h{index}": Axis(tuple(range(levels.max() + 1)), tuple(levels.tolist()))
        for index, levels in enumerate(columns)
    }
    gaps = np.random.default_rng(0).random(len(columns[0])).tolist()
    return Reference(tuple(f"model_{n}" for n in range(len(gaps))), tuple(gaps), axes)


CASES = {
    "continuous hyperparameters": ([np.arange(1000)] * 6, "undefined: once h0 and h1 are known"),
    "pairs of models": ([np.arange(20_000) // 2] * 3, "20,000 models form 10,000 groups"),
    "many hyperparameters": ([np.arange(8) // 4] * 3000, "3,000 hyperparameters; the limit is 64"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_task_that_cannot_be_scored_is_refused_before_any_pair_is_counted(case):
    columns, message = CASES[case]
    task = task_of(columns)
    values = {"task": dict(zip(task.models, task.gaps, strict=True))}
    assert message in run_capped(analyse_submission, {"task": task}, values, seconds=2)


@pytest.mark.slow
def test_a_site_checks_thousands_of_hyperparameters_quickly():
    task = task_of(CASES["many hyperparameters"][0])
    assert run_capped(metric_problems, task, seconds=2) == ACCEPTED
    assert "the limit is 64" in metric_problems(task)[0]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_hyperparameters():
    task = task_of([np.arange(1000) // 2] * 8)
    assert run_capped(conditional_mutual_information, task, task.gaps, megabytes=200) == ACCEPTED


def test_64_hyperparameters_are_allowed():
    task = simulated_task((2, 2, 2, *[1] * 61), np.random.default_rng(0))
    assert conditional_mutual_information(task, task.gaps) == pytest.approx(1)


def test_a_table_of_runs_has_the_same_limit():
    rows = [{f"h{n}": run for n in range(65)} | {"gap": run, "m": run} for run in range(4)]
    with pytest.raises(InputError, match="65 hyperparameters; the limit is 64"):
        analyze(rows, axes="h*", measures="m", gap="gap")


def test_a_file_of_gigabytes_is_not_read(tmp_path):
    with (path := tmp_path / "model_configs.json").open("wb") as file:
        file.truncate(2**32)
    assert "larger than 100 MB" in run_capped(read_reference, path)
