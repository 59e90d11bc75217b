"""A fault of one machine must not end a submission."""

import os
import shutil
import time
from contextlib import ExitStack

import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.infrastructure.store import digest_of_file
from competition.organizing.fleet import list_workers
from competition.queue.checks import claim_check
from competition.tables import ModelRun, RunState, TaskChange
from competition.tasks import changes
from competition.upgrade.opening import open_platform
from ingestion_program.contract.limits import MB
from ingestion_program.sandboxes.base import SandboxError
from tests.worker.slots import slot_for
from worker import heartbeat
from worker.context import WorkerContext
from worker.heartbeat import Heartbeat
from worker.jobs.dispatch import dispatch
from worker.settings import WorkerSettings
from worker.workspace import hold_workspace


@pytest.fixture
def open_context(site, tmp_path):
    site.organize()
    site.upload(site.member("A"))
    urls = site.platform.settings.model_dump(include={"database_url", "broker_url", "store_url"})
    with ExitStack() as stack:

        def open_context(**overrides):
            settings = WorkerSettings(data_dir=tmp_path / "worker", **urls | overrides)
            platform = stack.enter_context(open_platform(settings))
            return WorkerContext.open(
                platform, settings, stack.enter_context(hold_workspace(tmp_path))
            )

        yield open_context


def runs(site):
    with site.platform.reading() as session:
        return set(session.execute(select(ModelRun.state, ModelRun.faults)))


def test_a_worker_with_a_short_disk_claims_nothing(site, open_context):
    dispatch(open_context(min_free_mb=10**12), slot_for("none"))
    assert site.report(site.user("admin", is_admin=True), 1).state == "queued"


def test_a_task_that_is_too_large_for_the_disk_is_not_fetched(site, open_context, tmp_path):
    shard = digest_of_file(site.task_files["task_a"].train_shards[0])
    os.truncate(next(site.platform.settings.data_dir.rglob(shard)), 2000 * MB)  # Sparse.
    context = open_context(min_free_mb=max(0, shutil.disk_usage(tmp_path).free // MB - 2000))
    dispatch(context, slot_for("none"))
    assert runs(site) == {(RunState.PENDING, 0)}
    assert context.health.unhealthy_reason().startswith("A task's training set needs")


def test_a_worker_with_the_wrong_store_hands_back_and_says_why(site, open_context, tmp_path):
    context = open_context(store_url=(tmp_path / "not mounted").as_uri())
    dispatch(context, slot_for("none"))
    assert runs(site) == {(RunState.PENDING, 0)}
    Heartbeat(context, "none", tmp_path / "alive").beat()
    (report,) = site.read(list_workers)
    assert (report.state, "PGDL_STORE_URL" in report.trouble) == ("paused", True)


def test_a_worker_that_cannot_write_hands_back(site, open_context):
    context = open_context()
    shutil.rmtree(context.workspace)
    context.workspace.touch()
    dispatch(context, slot_for("none"))
    assert runs(site) == {(RunState.PENDING, 0)}
    assert context.health.unhealthy_reason() == "It cannot use its data directory: Not a directory."


def test_an_archive_that_this_worker_cannot_fetch_is_left_for_others_but_not_for_ever(
    site, open_context, tmp_path
):
    change = site.act(changes.propose_archive, "phase-1", "tasks.zip", [b"never read"])
    for _ in range(3):
        dispatch(open_context(store_url=(tmp_path / "not mounted").as_uri()), slot_for("none"))
        assert site.read(Session.get, TaskChange, change).state == "waiting"
    assert claim_check(site.platform) is None
    assert site.read(Session.get, TaskChange, change).state == "failed"


def test_a_worker_that_fails_its_self_test_leaves_its_reason(site, open_context, tmp_path):
    with pytest.raises(SandboxError), Heartbeat(open_context(), "docker", tmp_path / "alive"):
        raise SandboxError("No image.")
    (report,) = site.read(list_workers)
    assert (report.state, report.trouble) == ("withdrawn", "No image.")


def test_leases_that_lapsed_in_an_outage_get_a_moment(site, open_context, tmp_path, monkeypatch):
    monkeypatch.setattr(heartbeat, "_GRACE_SECONDS", 1000)
    worker = Heartbeat(open_context(), "none", tmp_path / "alive")
    site.claim(), site.expire_leases()
    worker.sweep(), worker.beat(), worker.sweep()
    assert (RunState.LEASED, 0) in runs(site)
    monkeypatch.setattr(heartbeat, "_GRACE_SECONDS", 0)
    time.sleep(0.01)
    worker.sweep()
    assert (RunState.PENDING, 1) in runs(site)


@pytest.mark.slow
def test_a_worker_whose_framework_was_upgraded_under_it_stores_no_value(site, open_context):
    with pytest.raises(SandboxError, match=r"TensorFlow changed from 2\.1 to 2\.\d\d"):
        dispatch(open_context(), slot_for("none", version="2.1"))
    assert runs(site) == {(RunState.PENDING, 0)}
