"""A PyTorch task with code of its own, on a real worker and sandbox."""

import pytest

from competition.access.roles import OPERATOR
from competition.tables import ChangeState
from competition.tasks import changes
from scoring_program.scores import score_submission
from tasks_data.reference import read_reference
from tasks_data.runtime.frameworks import Framework
from tests.support.tasks import zip_folder
from tests.support.torch_tasks import write_torch_task
from tests.worker.slots import slot_for
from worker.context import WorkerContext
from worker.jobs.dispatch import dispatch
from worker.periodic import every
from worker.service import RENEW_SECONDS
from worker.settings import WorkerSettings
from worker.workspace import hold_workspace

TENSORFLOW, TORCH = Framework
ENTRY = """
import sys
from pathlib import Path

import models

def complexity(model, dataset):
    assert models.OWNER == "the entry"
    assert not {"timm", "transformers", "torch_geometric"} & set(sys.modules)
    seen = [str(path) for path in Path("/sandbox/model").rglob("*")]
    assert not any("model_" in path or "secret" in path for path in seen), seen
    x, _ = next(dataset.batches(4))
    return model(0 * x).mean()
"""


@pytest.fixture
def work(site, tmp_path):
    with hold_workspace(tmp_path) as workspace:
        context = WorkerContext.open(site.platform, WorkerSettings(data_dir=tmp_path), workspace)
        with every(RENEW_SECONDS, context.leases.renew_all):
            yield lambda kind, framework: dispatch(context, slot_for(kind, framework))


def propose(site, folder):
    archive = [zip_folder(folder).read_bytes()]
    change_id = site.act(changes.propose_archive, "phase-1", "tasks.zip", archive)
    return lambda: site.read(changes.find_change, OPERATOR, "pgdl", change_id)


@pytest.mark.parametrize(
    ("kind", "framework", "problem"),
    [("none", TORCH, "only in a sandbox"), ("bubblewrap", TENSORFLOW, "there is no PyTorch")],
)
def test_a_site_that_cannot_load_it_says_so_and_runs_nothing(
    site, work, tmp_path, kind, framework, problem
):
    site.organize()
    code = {"models.py": f"open({str(tmp_path / 'ran')!r}, 'w')".encode()}
    change = propose(site, write_torch_task(tmp_path / "tasks", "secret", code=code))
    work(kind, framework)
    assert change().state is ChangeState.FAILED and problem in change().problems[0]
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_it_is_checked_by_the_worker_that_can_and_then_scored(site, work, tmp_path):
    site.organize(tasks=[], public=["coded"])
    for framework in Framework:
        site.start_worker(framework, name=framework)
    tasks = write_torch_task(tmp_path / "tasks", "secret")
    change = propose(site, tasks)
    work("bubblewrap", TENSORFLOW)
    assert change().state is ChangeState.WAITING
    work("bubblewrap", TORCH)
    assert change().state is ChangeState.APPLIED, change().problems

    entry, user = tmp_path / "entry", site.member("A")
    entry.mkdir()
    (entry / "complexity.py").write_text(ENTRY)
    (entry / "models.py").write_text("OWNER = 'the entry'")
    sent = site.upload(user, content=zip_folder(entry).read_bytes(), filename="entry.zip")
    work("bubblewrap", TORCH)
    reference = {"secret": read_reference(tasks / "reference_data/secret/model_configs.json")}
    values = {"secret": {f"model_{number}": number for number in range(8)}}
    report = site.report(user, sent)
    assert report.score == round(score_submission(reference, values).average, 2), report
    assert report.trial.verdict == "ok"
