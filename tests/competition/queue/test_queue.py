import io
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select

from competition import queue
from competition.results.reports import State
from competition.tables import ModelRun
from competition.tasks.filling import empty_tasks, fill_task
from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MEASURE, MODELS_PER_TASK, RUNTIME, profiles_of


def test_a_submission_is_tried_then_run_on_every_model_then_scored(site):
    site.organize(tasks=["task_a", "task_b"], public=["public"])
    user = site.member("A")
    submission = site.upload(user)
    assert site.report(user, submission).state is State.QUEUED
    trial = site.claim()
    assert site.names(trial) == ("public", "model_0")
    assert site.report(user, submission).state is State.TRIAL
    assert site.claim() is None
    site.answer(trial)
    site.work()
    report = site.report(user, submission)
    assert (report.state, report.verdict, report.score) == (State.FINISHED, Verdict.OK, 100)
    assert report.tasks == {"task_a": 100, "task_b": 100}
    with site.platform.reading() as session:
        assert session.scalars(select(ModelRun.runtime)).all() == [RUNTIME] * 17


def test_a_claim_names_the_files_and_the_limits_of_its_upload(site):
    site.organize(time_limit_seconds=7, memory_limit_mb=512)
    site.upload(site.member("A"), content=MEASURE)
    site.organize(time_limit_seconds=9)
    claim, read = site.claim(), site.platform.store.read
    task = site.task_files["task_a"]
    model = task.models[site.names(claim)[1]]
    assert claim.limits == Limits(time_seconds=7, memory_mb=512)
    assert read(claim.model.weights) == model.weights.read_bytes()
    assert read(claim.model.initial_weights) == model.initial_weights.read_bytes()
    assert list(map(read, claim.train_shards)) == [path.read_bytes() for path in task.train_shards]
    files = SubmissionFiles.from_zip(io.BytesIO(read(claim.submission_zip))).files
    assert files == {"complexity.py": MEASURE}


def test_evaluations_wait_for_each_task_that_they_need(site):
    site.organize(tasks=["task_a", "task_b"], public=["public"], empty=True)
    user = site.member("A")
    submission = site.upload(user)
    for name in ("public", "task_a", "task_b"):
        assert site.report(user, submission).state is State.WAITING_FOR_TASKS
        assert empty_tasks(site.platform, "pgdl")[0] == name
        fill_task(site.platform, "pgdl", site.task_files[name])
        site.work()
    assert site.report(user, submission).score == 100


def test_planning_and_filling_again_keep_what_is_there(site):
    for _ in range(2):
        site.organize(empty=True)
        fill_task(site.platform, "pgdl", site.task_files["task_a"])
        site.baseline()
    site.organize(empty=True)
    assert empty_tasks(site.platform, "pgdl") == []


def test_a_trial_is_skipped_once_no_public_task_is_left(site):
    site.organize(public=["public"], empty=True)
    user = site.member("A")
    submission = site.upload(user)
    site.organize()
    queue.sweep(site.platform)
    site.work()
    assert site.report(user, submission).score == 100


def test_each_evaluation_meets_the_models_in_its_own_order(site):
    site.organize()
    orders = {site.upload(site.member(letter)): [] for letter in "ABCD"}
    while claim := site.claim():
        orders[claim.submission_id].append(site.names(claim)[1])
    assert list(map(sorted, orders.values())) == [sorted(site.task_files["task_a"].models)] * 4
    assert len(set(map(tuple, orders.values()))) > 1


def test_racing_slots_run_each_model_once(site):
    site.organize(tasks=["task_a", "task_b"])
    user = site.member("A")
    submission = site.upload(user)

    def slot(_):
        done = []
        while task_run_id := queue.next_task_run(site.platform, profiles_of()):
            if claim := queue.claim_model(site.platform, task_run_id, "worker-1", profiles_of()):
                assert site.answer(claim)
                done.append(claim.model_run_id)
        return done

    with ThreadPoolExecutor(4) as pool:
        done = [run for runs in pool.map(slot, range(4)) for run in runs]
    assert len(done) == len(set(done)) == 2 * MODELS_PER_TASK
    assert site.report(user, submission).score == 0


def test_the_first_failure_ends_the_evaluation_and_its_other_leases(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    failing, other = site.claim(), site.claim()
    site.answer(failing, Verdict.TIME_LIMIT)
    assert not site.renew(other)
    assert not site.answer(other, Verdict.EXCEPTION)
    assert site.claim() is None
    assert site.report(user, submission).verdict is Verdict.TIME_LIMIT


def test_the_sweep_scores_what_a_missing_file_held_up(site, settings):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    next(settings.data_dir.rglob(site.manifest("task_a").reference)).unlink()
    site.work()
    assert site.report(user, submission).verdict is None
    site.manifest("task_a")
    queue.sweep(site.platform)
    assert site.report(user, submission).score == 100


def test_values_that_cannot_be_scored_are_our_fault(site):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    site.work(lambda gap, number: None)
    report = site.report(user, submission)
    assert (report.verdict, report.uses_quota) == (Verdict.PLATFORM_FAULT, False)
