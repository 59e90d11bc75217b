"""A task that factories build is for PyTorch entries, and its code for workers with a sandbox."""

from dataclasses import replace

import pytest

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.queue.checks import claim_check, hand_back_check
from competition.queue.heartbeats import record_heartbeat
from competition.specs.manifest import Manifest, store_task
from competition.submissions.eligibility import eligibility_in
from competition.tables import ChangeState
from competition.tasks import changes
from competition.tasks.downloads import download_task, list_tasks
from competition.tasks.preview import preview_change
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import open_tasks
from tests.support.site import MEASURE, NOON, profiles_of, slots_of

TENSORFLOW, TORCH = Framework


def test_a_tensorflow_entry_is_refused_at_no_cost_and_a_plain_one_runs_on_pytorch(site):
    site.organize(tasks=["coded", "task_a"], max_submissions=1)
    user = site.member("A")
    with pytest.raises(Conflict, match="takes only PyTorch submissions, and this one is for Ten"):
        site.upload(user, content=b"import tensorflow\n" + MEASURE)
    assert site.read(eligibility_in, user, "pgdl", "phase-1", NOON).accepted_frameworks == [TORCH]
    sent = site.upload(user)
    site.work()
    assert (site.report(user, sent).framework, site.report(user, sent).score) == (TORCH, 100)


def test_a_phase_needs_a_framework_on_which_all_its_tasks_run(site):
    with pytest.raises(Conflict, match="takes only TensorFlow, and coded is for PyTorch only"):
        site.organize(tasks=["coded"], frameworks=["tensorflow"])
    with pytest.raises(Conflict, match="no framework in common"):
        site.organize(tasks=["coded", "float64"])
    site.organize(tasks=["float64"])
    change = site.read(changes.find_change, OPERATOR, "pgdl", site.propose(coded="coded"))
    assert change.state is ChangeState.FAILED and "coded is for PyTorch only." in change.problems


def test_its_arrival_cancels_and_refunds_tensorflow_entries_as_previewed(site):
    site.organize()
    user = site.member("A")
    keras, torch = site.upload(user), site.upload(user, framework=TORCH)
    site.work()
    change_id = site.propose(coded="coded")
    with site.platform.reading() as session:
        change = changes.find_change(session, OPERATOR, "pgdl", change_id)
        assert preview_change(session, site.platform.store, change).unsupported == [keras]
    site.act(changes.confirm_change, change_id)
    site.work()
    report = site.report(user, keras)
    assert (report.verdict, report.uses_quota) == (Verdict.CANCELLED, False)
    assert site.report(user, torch).score == 100


def test_a_worker_without_a_sandbox_gets_only_the_tasks_without_code(site):
    site.organize(tasks=["coded", "task_a"])
    user = site.member("A")
    sent = site.upload(user)
    coded = queue.next_task_run(site.platform, profiles_of())
    site.platform.settings.sandbox = "none"
    record_heartbeat(site.platform, "worker-1", "none", slots_of())
    assert queue.claim_model(site.platform, coded, "worker-1", profiles_of()) is None
    site.work()
    assert "both PyTorch and a sandbox" in site.report(user, sent).waiting_reason
    site.platform.settings.sandbox = "auto"
    assert site.names(site.claim())[0] == "coded"


def test_a_check_is_left_to_a_worker_that_can_load_it_while_one_runs(site):
    site.organize()
    site.start_worker(TENSORFLOW, name="first")
    site.act(changes.propose_path, "phase-1", "/srv/tasks")
    check = claim_check(site.platform, [TENSORFLOW])
    hand_back_check(site.platform, replace(check, is_torch=True, has_code=True))
    record_heartbeat(site.platform, "plain", "none", slots_of())
    hand_back_check(site.platform, claim_check(site.platform, [TENSORFLOW]))
    site.start_worker(TORCH, name="able")
    assert claim_check(site.platform, [TENSORFLOW]) is None
    site.platform.settings.sandbox = "none"
    assert claim_check(site.platform, [TENSORFLOW, TORCH]) is None
    site.platform.settings.sandbox = "auto"
    assert claim_check(site.platform, [TORCH]).has_code


def test_a_team_does_not_see_why_a_hidden_tasks_code_failed(site):
    site.organize(tasks=["coded"])
    user = site.member("A")
    sent = site.upload(user)
    while claim := site.claim():
        site.answer(claim, Verdict.PLATFORM_FAULT, error="in SecretNet", log="SecretNet built")
    report = site.report(user, sent)
    assert (report.verdict, report.uses_quota) == (Verdict.PLATFORM_FAULT, False)
    assert "SecretNet" not in repr(report)


def test_a_download_is_the_same_task(site, tmp_path):
    site.organize(public=["coded"])
    user = site.member("A")
    (info,) = site.read(list_tasks, user, "pgdl")
    assert (info.frameworks, info.has_code) == ([TORCH], True)
    download = site.read(download_task, site.platform, OPERATOR, "pgdl", info.id)
    (tmp_path / "task.zip").write_bytes(b"".join(download.chunks))
    with open_tasks(tmp_path / "task.zip") as (task,):
        assert store_task(site.platform.store, task, scored=True) == site.manifest("coded")


def test_a_manifest_of_keras_layers_keeps_the_keys_that_were_hashed():
    stored = {
        "train_shards": ["a"],
        "test_shards": [],
        "models": {"model_0": {"config": "b", "weights": "c", "initial_weights": None}},
        "reference": "d",
        "is_rebuildable": False,
    }
    assert Manifest(**stored).content() == stored
