"""A task that PyTorch cannot match arrives while PyTorch submissions exist."""

from dataclasses import replace

import pytest
from sqlalchemy import update

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict
from competition.organizing.applying import save_competition
from competition.organizing.judging import rerun
from competition.specs.competition import CompetitionSpec
from competition.submissions.eligibility import eligibility_in
from competition.tables import ChangeState, Evaluation
from competition.tasks import changes
from competition.tasks.downloads import list_tasks
from competition.tasks.filling import fill_task
from competition.tasks.preview import preview_change
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.support.site import MODELS_PER_TASK, NOON, OBSTACLE, OPENS

TENSORFLOW, TORCH = Framework


def preview(site, change_id):
    with site.platform.reading() as session:
        change = changes.find_change(session, OPERATOR, "pgdl", change_id)
        return preview_change(session, site.platform.store, change)


def require_refunded(site, user, submission_id):
    report = site.report(user, submission_id)
    assert (report.verdict, report.score, report.uses_quota) == (Verdict.CANCELLED, None, False)
    assert report.is_unsupported and "a task that PyTorch cannot run" in report.advice


@pytest.mark.parametrize("results", ["live", "ladder"])
def test_scored_running_and_waiting_ones_are_cancelled_as_previewed(site, results):
    site.organize(results=results, max_submissions=3)
    a, b, c = (site.member(letter) for letter in "ABC")
    scored = site.upload(a, framework=TORCH)
    site.work()
    site.upload(a)
    site.work(lambda gap, number: number)
    failed = site.upload(c, framework=TORCH)
    site.answer(site.claim(), Verdict.EXCEPTION)
    running, waiting = (site.upload(b, framework=TORCH) for _ in range(2))
    behind, claim = site.upload(b), site.claim()

    change_id = site.propose(float64="float64")
    found = preview(site, change_id)
    assert (found.unsupported, found.models_to_run) == ([scored, running, waiting], MODELS_PER_TASK)
    assert found.effects[1].startswith("float64 is for TensorFlow only. model_2")
    assert OBSTACLE in found.effects[1]
    site.act(changes.confirm_change, change_id)

    assert not site.answer(claim) and site.claim([TORCH]) is None
    for user, submission_id in ((a, scored), (b, running), (b, waiting)):
        require_refunded(site, user, submission_id)
    assert site.report(c, failed).verdict is Verdict.EXCEPTION
    site.work()
    queue.sweep(site.platform)
    assert site.report(b, behind).verdict is Verdict.OK
    ranked = {(e.team, e.framework, e.is_outdated) for e in site.leaderboard().entries}
    assert ranked == {("Team A", TENSORFLOW, False), ("Team B", TENSORFLOW, False)}


def test_a_team_gets_back_the_slot_hours_too(site):
    def obstacle():
        return site.read(eligibility_in, user, "pgdl", "phase-1", NOON).obstacle

    site.organize(max_slot_hours=1)
    user = site.member("A")
    site.upload(user, framework=TORCH)
    site.work()
    with site.platform.writing() as session:
        session.execute(update(Evaluation).values(slot_seconds=4000))
    assert "computing time" in obstacle()
    site.act(changes.confirm_change, site.propose(task_a="float64"))
    assert obstacle() is None


def test_one_runs_again_once_the_task_is_withdrawn(site):
    site.organize()
    user = site.member("A")
    cancelled = site.upload(user, framework=TORCH)
    site.work()
    site.act(changes.confirm_change, site.propose(float64="float64"))
    with pytest.raises(Conflict, match="takes only TensorFlow"):
        rerun(site.platform, OPERATOR, cancelled)
    (task,) = [task for task in site.read(list_tasks, OPERATOR, "pgdl") if task.torch_obstacles]
    change_id = site.act(changes.propose_withdrawal, task.id)
    assert preview(site, change_id).failed == [cancelled]
    site.act(changes.confirm_change, change_id)
    site.work()
    assert site.leaderboard().entries[0].score == 100


def test_a_team_whose_carried_entry_was_cancelled_is_carried_anew(site):
    site.organize(final={"results": "live"})
    user = site.member("A")
    site.upload(user, framework=TORCH)
    site.work()
    second = site.upload(user)
    site.work(lambda gap, number: number)
    site.carry()
    site.act(changes.confirm_change, site.propose("phase-2", task_b="float64"))
    carried = [each.submission_id for each in site.carry() if not each.obstacle]
    assert carried == [second]


def test_a_file_that_would_cancel_some_names_them_and_stops(site):
    site.organize()
    site.upload(site.member("A"), framework=TORCH)
    tasks = {"task_a": site.manifest("float64")}
    phase = {"slug": "phase-1", "title": "Development", "opens": OPENS, "tasks": tasks}
    with pytest.raises(Conflict, match=rf"(?s){OBSTACLE}.*cancelled and refunded.*: 1\."):
        save_competition(site.platform, CompetitionSpec(slug="pgdl", title="T", phases=[phase]))
    assert site.claim().framework is TORCH


def test_one_that_came_while_the_tasks_were_being_prepared_is_cancelled(site):
    site.organize(tasks=["float64", "task_a"], public=["public"], empty=True)
    user = site.member("A")
    early, later = site.upload(user, framework=TORCH), site.upload(user)
    for name in ("public", "float64"):
        fill_task(site.platform, "pgdl", site.task_files[name])
    require_refunded(site, user, early)
    fill_task(site.platform, "pgdl", site.task_files["task_a"])
    site.work()
    assert site.report(user, later).verdict is Verdict.OK


def test_a_trial_is_skipped_if_its_task_proves_to_be_for_tensorflow(site):
    site.organize(public=["public"], empty=True)
    user = site.member("A")
    sent = site.upload(user, framework=TORCH)
    fill_task(site.platform, "pgdl", replace(site.task_files["float64"], name="public"))
    fill_task(site.platform, "pgdl", site.task_files["task_a"])
    site.work()
    assert (site.report(user, sent).score, site.report(user, sent).trial) == (100, None)


def test_its_check_fails_in_a_phase_that_takes_only_pytorch(site):
    site.organize(frameworks=["torch"])
    change = site.read(changes.find_change, OPERATOR, "pgdl", site.propose(float64="float64"))
    assert change.state is ChangeState.FAILED and OBSTACLE in change.problems[0]


def test_it_is_not_confirmed_once_the_phase_takes_only_pytorch(site):
    site.organize()
    user = site.member("A")
    sent = site.upload(user, framework=TORCH)
    change_id = site.propose(float64="float64")
    site.organize(frameworks=["torch"])
    with pytest.raises(Conflict, match="takes only PyTorch"):
        site.act(changes.confirm_change, change_id)
    assert site.report(user, sent).verdict is None
