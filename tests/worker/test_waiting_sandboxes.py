"""What a slot keeps between models, and who pays for a sandbox's start."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest
from sqlalchemy import select

from competition.access.roles import OPERATOR
from competition.queue import next_task_run
from competition.submissions.actions import cancel
from competition.tables import Evaluation, ModelRun, TaskRun
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.sandboxes.gpus import Gpu
from ingestion_program.sandboxes.process import PlainLauncher
from ingestion_program.supervision.slots import Slot
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import are_gone, eventually
from worker.cache.artifacts import ArtifactCache
from worker.context import WorkerContext
from worker.health import Health
from worker.jobs.dispatch import dispatch
from worker.jobs.executors import Executors
from worker.settings import WorkerSettings
from worker.slot import WorkerSlot
from worker.workspace import hold_workspace

TELLS_ITS_SERVER = b"import os\ndef complexity(model, dataset): return os.getppid()  # %d"
SLEEPS = b"import time\ndef complexity(model, dataset): open('%s', 'w'); time.sleep(60)"
START_SECONDS = 1


class SlowLauncher(PlainLauncher):
    def __init__(self):
        super().__init__()
        self.servers = []

    def launch(self, request):
        time.sleep(START_SECONDS)
        sandbox = super().launch(request)
        self.servers.append(psutil.Process(sandbox.process.pid))
        return sandbox


def slot_with(launcher, gpu=None):
    framework = Framework.TENSORFLOW
    return WorkerSlot(Slot(gpu, {framework: launcher}, {framework: RuntimeProfile(framework)}))


@pytest.fixture
def context(site, tmp_path):
    """Its slices end after each model."""
    with hold_workspace(tmp_path) as workspace:
        opened = WorkerContext.open(site.platform, WorkerSettings(data_dir=tmp_path), workspace)
        yield replace(opened, slice_seconds=0.02)


@pytest.mark.slow
def test_teams_that_take_turns_keep_their_own_sandboxes_and_pay_for_no_start(site, context):
    site.organize()
    for number, letter in enumerate("AB"):
        site.upload(site.member(letter), content=TELLS_ITS_SERVER % number)
    launcher, began_at = SlowLauncher(), time.monotonic()
    dispatch(context, slot_with(launcher))
    seconds = time.monotonic() - began_at
    with site.platform.reading() as session:
        runs = select(TaskRun.evaluation_id, ModelRun.value).join(ModelRun)
        order = session.execute(runs.order_by(ModelRun.leased_at)).all()
        charged = session.scalars(select(Evaluation.slot_seconds)).all()
    first, second = (server.pid for server in launcher.servers)
    assert order == [(1, first), (2, second)] * 8
    assert min(charged) > 0 and sum(charged) < seconds - 2 * START_SECONDS
    assert are_gone(launcher.servers) and list(context.workspace.iterdir()) == []


def charged_seconds(site):
    with site.platform.reading() as session:
        return session.scalars(select(Evaluation.slot_seconds)).one()


def test_a_submission_cancelled_while_its_sandbox_starts_pays_nothing(site, context):
    class CancellingLauncher(PlainLauncher):
        def launch(self, request):
            cancel(site.platform, OPERATOR, upload)
            context.leases.renew_all()
            return super().launch(request)

    site.organize()
    upload = site.upload(site.member("A"))
    dispatch(context, slot_with(CancellingLauncher()))
    assert site.report(OPERATOR, upload).verdict == "cancelled"
    assert charged_seconds(site) == 0


@pytest.mark.slow
def test_a_submission_cancelled_in_its_first_model_pays_from_that_models_start(
    site, context, tmp_path
):
    site.organize()
    began = tmp_path / "began"
    upload = site.upload(site.member("A"), content=SLEEPS % bytes(began))
    began_at = time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(dispatch, context, slot_with(SlowLauncher()))
        eventually(began.exists)
        cancel(site.platform, OPERATOR, upload)
        seconds = time.monotonic() - began_at
        context.leases.renew_all()
        serving.result()
    assert 0 < charged_seconds(site) < seconds - START_SECONDS


@pytest.mark.slow
def test_a_suspended_sandbox_gives_up_its_training_set_on_a_small_disk(site, context, tmp_path):
    class SmallDisk(Health):
        def free_bytes(self):
            needed = 2 * site.task_files["public"].train_shards[0].stat().st_size
            return needed - len(list(tmp_path.glob("cache/dataset-*")))

    site.organize(public=("public",))
    site.baseline()
    health = SmallDisk(tmp_path, context.cache.disk, min_free_mb=0)
    context = replace(context, cache=ArtifactCache(site.platform.store, context.cache.disk, health))
    slot, user = slot_with(PlainLauncher()), site.member("A")
    baseline = next_task_run(site.platform, slot.offered_profiles)
    upload = site.upload(user)
    with closing(Executors(context, slot)) as executors:
        executors.serve(baseline)
        assert list(context.workspace.iterdir())
        executors.serve(next_task_run(site.platform, slot.offered_profiles))
    assert site.report(user, upload).trial.verdict == "ok"


@pytest.mark.slow
def test_no_more_sandboxes_are_suspended_than_the_limit(site, context, monkeypatch):
    monkeypatch.setattr("worker.jobs.executors.MAX_SUSPENDED", 0)
    site.organize()
    site.baseline()
    slot = slot_with(PlainLauncher())
    baseline = next_task_run(site.platform, slot.offered_profiles)
    upload = site.upload(site.member("A"))
    other = next_task_run(site.platform, slot.offered_profiles)
    with closing(Executors(context, slot)) as executors:
        executors.serve(baseline)
        assert list(context.workspace.iterdir())
        cancel(site.platform, OPERATOR, upload)
        executors.serve(other)
        assert list(context.workspace.iterdir()) == []


def test_a_paused_card_keeps_no_spare(context, tmp_path):
    gpu = Gpu(0, "GPU-0", "Card", tmp_path / "nvidia0", tmp_path)
    slot = slot_with(PlainLauncher(gpu), gpu)
    slot.spares.start_next(context.runtime, context.workspace)
    assert list(context.workspace.iterdir())
    slot.other_holder = "another"
    slot.check_gpu()
    assert (list(context.workspace.iterdir()), slot.needs_spare) == ([], False)
