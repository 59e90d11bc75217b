"""On a real GPU, with each framework and each sandbox that the machine has."""

import json

import numpy as np
import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.gpus import persistent_problem
from ingestion_program.supervision.self_test import self_test, write_test_files
from ingestion_program.supervision.slots import gpu_problem
from ingestion_program.supervision.supervisor import Supervisor
from starting_kit.stand_ins import StandIn
from tasks_data.runtime.environment import Runtime
from tasks_data.storage.layout import open_tasks
from tasks_data.storage.shards import write_shard
from tests.support.commands import eventually
from tests.support.running import run_task
from tests.support.tasks import grid_reference

FAMILIES = ("vgg", "nin", "fully_convolutional", "resnet")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """A convolutional model of each family."""
    folder, rng = tmp_path_factory.mktemp("task"), np.random.default_rng(0)
    for split in ("train", "test"):
        shard = folder / "dataset_1" / split / "shard_0.tfrecord"
        write_shard(shard, rng.random((64, 32, 32, 3)), np.arange(64) % 10)
    for number, family in enumerate(FAMILIES):
        (folder / f"model_{number}").mkdir()
        StandIn("", "", family, examples=10, width=16).write(folder / f"model_{number}")
    (folder / "model_configs.json").write_text(json.dumps(grid_reference((2, 2), range(4))))
    with open_tasks(folder) as (task,):
        yield task


@pytest.fixture
def run(launcher, entry, tmp_path):
    """Runs one function of the entry, on a small model."""

    def run(function, **options):
        model, code = (
            write_test_files(tmp_path),
            SubmissionFiles({"complexity.py": entry(function)}),
        )
        with Supervisor(launcher, code, tmp_path, Limits(), Runtime()) as supervisor:
            return supervisor.run(model, **options)

    return run


def values(source, task, launcher):
    result = run_task(SubmissionFiles({"complexity.py": source}), task, launcher, Runtime())
    assert result.failure is None, result.failure
    return [outcome.value for outcome in result.outcomes.values()]


def test_the_card_is_supported_and_free(gpu, framework):
    assert gpu_problem(gpu, framework) is None
    assert persistent_problem(gpu) is None


def test_the_self_test_passes(launcher, gpu):
    record = self_test(launcher, Runtime())
    print(record)
    assert record["gpu"] == gpu.name


def test_the_system_call_filter_is_on_except_under_none(run, launcher):
    is_refused = "PermissionError" in run("refused_call").error
    assert is_refused == (launcher.description["sandbox"] != "none")


def test_a_whole_task_gives_the_same_values_twice_and_the_cpus(launcher, cpu_launcher, entry, task):
    first, second = (values(entry("gradient_norm"), task, launcher) for _ in range(2))
    on_cpu = values(entry("gradient_norm", "cpu"), task, cpu_launcher)
    print(f"GPU: {first}\nCPU: {on_cpu}")
    assert len(set(first)) == len(FAMILIES)
    assert first == second
    assert first == pytest.approx(on_cpu, rel=1e-3)


@pytest.mark.parametrize("launcher", ["none"], indirect=True)
def test_tf32_is_off(run):
    """With it the error is about 3e-4."""
    outcome = run("rounding_error")
    print(outcome.value)
    assert outcome.verdict is Verdict.OK, outcome
    assert outcome.value < 5e-5


@pytest.mark.parametrize("launcher", ["none"], indirect=True)
def test_an_operation_with_no_deterministic_kernel_runs(run):
    outcome = run("without_a_deterministic_kernel")
    assert outcome.value == pytest.approx(9), outcome


def test_running_out_of_its_memory_is_the_memory_limit(run, is_freed):
    outcome = run("too_much_memory")
    assert outcome.verdict is Verdict.MEMORY_LIMIT, outcome
    assert eventually(is_freed, 5)


def test_the_card_is_free_and_works_after_a_kill_in_mid_kernel(run, launcher, is_freed):
    outcome = run("endless", time_seconds=3)
    assert (outcome.verdict, "computing" in outcome.log) == (Verdict.TIME_LIMIT, True), outcome
    assert eventually(is_freed, 5)
    self_test(launcher, Runtime())
