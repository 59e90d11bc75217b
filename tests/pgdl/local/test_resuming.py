"""Which saved values --resume takes, and which it refuses."""

from functools import partial

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.packing import JOURNAL_FILE, Packing
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.verdicts import Outcome, Verdict
from pgdl.local.saving.digests import TaskDigests
from pgdl.local.saving.journal import Entry, Measure, Start, open_journal
from pgdl.local.saving.resuming import reusable_entries
from starting_kit.catalog import measure_path, submission_path
from tasks_data.base.errors import InputError
from tasks_data.storage.layout import open_tasks
from tests.support.tasks import write_task

K1, K2 = (LocalCall(parameters=(("k", k),)) for k in "12")
SAVED = {"name": "mine", "framework": "torch", "files": {"a.py": "1"}, "calls": [K1]}
RUNTIME = {"sandbox": "none", "torch": "2.16"}
OUTCOMES = {
    "model_0": Outcome(Verdict.OK, 0.1 + 0.2, seconds=1),
    "model_1": Outcome(Verdict.OK, 2, seconds=20),
    "model_2": Outcome(Verdict.TIME_LIMIT),
}


def digests(folder):
    with open_tasks(folder) as tasks:
        return {task.name: TaskDigests.of(task) for task in tasks}


def save(folder, outcomes=OUTCOMES, **changes):
    measures, tasks = [Measure(**SAVED | changes)], digests(folder)
    entry = partial(Entry, measure="mine", call=K1, task="task_a", runtime=RUNTIME)
    with open_journal(folder / "out") as journal:
        journal.start(Start(tasks_path=None, tasks=tasks, measures=measures, limits=Limits()))
        journal.add(entry(model=model, outcome=outcome) for model, outcome in outcomes.items())


def resume(folder, runtime=RUNTIME, seconds=300, **changes):
    measure, limits = Measure(**SAVED | changes), Limits(time_seconds=seconds)
    found = reusable_entries(folder / "out", [measure], digests(folder), limits, lambda _: runtime)
    return {entry.model: entry.outcome.value for entry in found[measure.name]}


@pytest.fixture
def folder(tmp_path):
    save(write_task(tmp_path, axes=(3,), examples=1, flat=True))
    return tmp_path


def test_values_serve_a_larger_sweep_but_failures_and_overruns_run_again(folder):
    both = {"model_0": 0.1 + 0.2, "model_1": 2}
    assert resume(folder, name="./mine/", calls=[K2, K1]) == both
    assert resume(folder, seconds=10).keys() == {"model_0"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"files": {"a.py": "1", "b.npy": "2"}}, r"other code \(changed: b.npy\)"),
        ({"name": "other", "files": {"a.py": "2"}}, r"other code \(mine\)"),
        ({"platform": "newer"}, "starting kit has changed"),
        ({"calls": [K2]}, r"other parameters \(k=1\)"),
        ({"calls": [K1.model_copy(update={"seed": 1})]}, "other parameters"),
        ({"framework": "tensorflow"}, r"another runtime \(PyTorch\)"),
        ({"runtime": RUNTIME | {"torch": "2.17"}}, "torch was 2.16 and is 2.17"),
        ({"runtime": RUNTIME | {"gpu": "T4"}}, "gpu was none and is T4"),
    ],
)
def test_another_experiment_is_refused(folder, changes, reason):
    with pytest.raises(InputError, match=reason):
        resume(folder, **changes)


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("model_1/weights.hdf5", "model_1 of task_a"),
        ("model_1/weights_init.hdf5", "model_1 of task_a"),
        ("model_0/config.json", "model_0 of task_a"),
        ("dataset_1/train/shard_0.tfrecord", "the training set of task_a"),
    ],
)
def test_other_models_are_refused(folder, file, reason):
    with (folder / "task_a" / file).open("ab") as changed:
        changed.write(b" ")
    with pytest.raises(InputError, match=rf"other models \({reason}"):
        resume(folder)


def test_neither_a_torn_line_nor_a_run_of_other_code_loses_a_value(folder):
    with (folder / "out" / JOURNAL_FILE).open("ab") as file:
        file.write(b'{"run": "')
    save(folder, {"model_2": Outcome(Verdict.OK, 3)})
    save(folder, {"model_0": Outcome(Verdict.OK, 9)}, files={"a.py": "2"})
    assert resume(folder) == {"model_0": 0.1 + 0.2, "model_1": 2, "model_2": 3}
    assert resume(folder, files={"a.py": "2"}) == {"model_0": 9}


def test_two_commands_do_not_share_a_folder(folder):
    with open_journal(folder / "out"), pytest.raises(InputError, match="Another command"):
        save(folder)


def test_results_inside_a_submission_are_no_part_of_its_code(folder):
    (folder / "complexity.py").write_text("complexity = max")
    assert not any(name.startswith("out/") for name in read_submission(folder, Packing()).files)


def test_a_folder_of_results_does_not_hide_the_measure_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vpm").mkdir()
    assert submission_path("vpm") == measure_path("vpm")
    (tmp_path / "vpm/complexity.py").touch()
    assert submission_path("vpm").resolve() == tmp_path / "vpm"
