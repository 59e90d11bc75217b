"""Workers that have only one of the frameworks."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from competition import queue
from competition.queue.checks import claim_check, is_check_due
from competition.queue.heartbeats import WorkerCondition, record_heartbeat
from competition.queue.status import queue_status
from competition.submissions.actions import cancel
from competition.submissions.eligibility import eligibility_in
from competition.tables import Evaluation, ModelRun
from competition.tasks.changes import propose_path
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MODELS_PER_TASK, NOON, OPENS, profiles_of, slots_of

TENSORFLOW, TORCH = Framework


def test_a_worker_sees_only_the_work_of_its_frameworks(site):
    site.organize()
    first = site.upload(site.member("A"), framework=TORCH)
    assert site.claim([TENSORFLOW]) is None
    assert [queue.has_waiting_teams(site.platform, profiles_of([each])) for each in Framework] == [
        False,
        True,
    ]
    second = site.upload(site.member("B"))
    claims = [site.claim([each]) for each in Framework]
    assert [(c.submission_id, c.framework) for c in claims] == [
        (second, TENSORFLOW),
        (first, TORCH),
    ]


def test_tasks_are_checked_without_tensorflow_only_while_no_healthy_worker_has_it(site):
    site.organize()
    site.act(propose_path, "phase-1", "/srv/tasks")
    site.start_worker(TENSORFLOW)
    assert is_check_due(site.platform, [TENSORFLOW])
    assert claim_check(site.platform, [TORCH]) is None
    record_heartbeat(
        site.platform,
        "worker-1",
        "bubblewrap",
        slots_of(1),
        WorkerCondition(unhealthy_reason="Its disk is full."),
    )
    assert claim_check(site.platform, [TORCH])


def test_an_upload_without_a_worker_says_why_and_takes_no_place_in_the_queue(site):
    def seen(user, submission_id):
        report = site.report(user, submission_id)
        return report.queue_place, report.worker_is_alive, report.waiting_reason

    site.organize()
    a, b = site.member("A"), site.member("B")
    first, behind, other = site.upload(a, framework=TORCH), site.upload(a), site.upload(b)
    assert seen(b, other) == (2, False, "No worker is running at the moment.")

    site.start_worker(TENSORFLOW)
    assert seen(a, first) == (
        None,
        False,
        "No running worker has PyTorch. The submission waits for one that does.",
    )
    assert seen(b, other) == (1, True, None)
    reason = site.report(a, behind).waiting_reason
    assert reason.startswith(f"No running worker has PyTorch, which submission {first} needs.")
    assert site.read(eligibility_in, a, "pgdl", "phase-1", NOON).waiting_reason == reason

    site.start_worker(TORCH, name="worker-2")
    assert [seen(a, first), seen(b, other)] == [(1, True, None)] * 2
    assert seen(a, behind) == (None, True, None)
    site.start_worker(TENSORFLOW, TORCH, name="worker-2")
    assert seen(b, other) == (2, True, None)


def test_organizers_are_warned_of_such_work_and_of_no_stall(site):
    site.organize()
    site.start_worker(TENSORFLOW)
    user = site.member("A")
    site.upload(user)
    site.work()
    stranded = site.upload(user, framework=TORCH)
    with site.platform.writing() as session:
        session.execute(update(Evaluation).values(advanced_at=OPENS))
    found = site.read(queue_status)
    assert found.warning == "Work is waiting for PyTorch, which no running worker has."
    assert (found.missing_frameworks, found.drain_seconds) == ([TORCH], None)
    cancel(site.platform, user, stranded)
    assert site.read(queue_status).warning is None


def test_the_drain_time_counts_only_the_slots_that_can_do_the_work(site):
    site.organize()
    site.start_worker(TENSORFLOW, slots=50)
    site.start_worker(TORCH, name="worker-2")
    site.upload(site.member("A"), framework=TORCH)
    claim = site.claim()
    with site.platform.writing() as session:
        session.get(ModelRun, claim.model_run_id).leased_at -= timedelta(hours=1)
    site.answer(claim)
    assert site.read(queue_status).drain_seconds == pytest.approx(
        3600 * (MODELS_PER_TASK - 1), rel=0.1
    )


def test_a_teams_slots_of_another_framework_count_against_its_share(site):
    site.organize(public=["public"])
    busy, other = site.member("A"), site.member("B")
    for user, framework, slots in ((busy, TORCH, 3), (other, TENSORFLOW, 1)):
        site.upload(user, framework=framework)
        site.answer(site.claim([framework]))
        assert all(site.claim([framework]) for _ in range(slots))
    _, others_trial = (site.upload(user, framework=TENSORFLOW) for user in (busy, other))
    assert site.claim([TENSORFLOW]).submission_id == others_trial
