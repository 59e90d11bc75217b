"""Changes that are too long for one request, on a site whose batches hold one evaluation."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import event, func, select

from competition.access.roles import OPERATOR, visible_phase
from competition.base.errors import Conflict, RescoreRequired
from competition.base.pin import Pin
from competition.organizing import carrying, phases
from competition.organizing.entrants import grant
from competition.organizing.repinning import change_runtime
from competition.queue.advancing import advance_rescoring
from competition.queue.status import queue_status
from competition.specs.competition import GrantSettings, PhaseSettings
from competition.tables import PreviewScore, TaskChange, Team
from competition.tasks import changes
from competition.tasks.background import start_background_work
from competition.tasks.preview_scores import advance_previews
from competition.teams.quota import quota_of, submissions_left
from competition.upgrade.opening import open_platform
from ingestion_program.contract.profile import Device
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.competition.tasks.test_changes import preview, ranking_of, retrained, task_id
from tests.support.commands import eventually
from tests.support.scores import add_entry
from tests.support.site import CLOSES, MODELS_PER_TASK, NOON, ON_CPU, only_on


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module in ("queue.scheduling", "queue.scoring", "queue.advancing", "tasks.preview_scores"):
        monkeypatch.setattr(f"competition.{module}.BATCH", 1)


def enter_teams(site, letters):
    return [add_entry(site, site.member(each), 1, seed=ord(each)) for each in letters]


def propose_correction(site, step=10):
    reference = json.loads(site.task_files["task_a"].reference.read_text())
    for number, model in reference.items():
        model["metrics"]["test_acc"] = 1 - int(number) / step
    content = json.dumps(reference).encode()
    return site.act(changes.propose_reference, task_id(site, "task_a"), content)


def settings_of(site, **changed):
    with site.platform.reading() as session:
        settings = PhaseSettings.of(visible_phase(session, OPERATOR, "pgdl", "phase-1"))
    return settings.model_copy(update=changed)


def finish_rescoring(site):
    while advance_rescoring(site.platform):
        pass


@contextmanager
def statements(site):
    found = []

    def note(_connection, _cursor, statement, *_):
        found.append(statement)

    event.listen(site.platform.engine, "before_cursor_execute", note)
    yield found
    event.remove(site.platform.engine, "before_cursor_execute", note)


def test_a_restarted_site_finishes_the_preview_and_the_rescoring_without_a_worker(site, settings):
    site.organize(closes=CLOSES, final={"takes_uploads": False})
    enter_teams(site, "ABC")
    before, change_id = ranking_of(site), propose_correction(site)
    found = preview(site, change_id)
    assert [(move.team, move.rank, move.score) for move in found.moves] == before
    assert (found.scores_to_compute, {move.new_rank for move in found.moves}) == (3, {None})
    assert advance_previews(site.platform)
    assert preview(site, change_id).scores_to_compute == 2
    assert [advance_previews(site.platform) for _ in range(3)] == [True, True, False]
    found = preview(site, change_id)

    site.act(changes.confirm_change, change_id)
    board = site.leaderboard()
    assert (board.rescoring, [entry.is_outdated for entry in board.entries]) == (3, [True] * 3)
    assert advance_rescoring(site.platform)
    for step in (phases.publish_results, carrying.carry):
        with pytest.raises(Conflict, match="2 of the runs in Development are unfinished"):
            site.act(step, "phase-1", CLOSES)
    with open_platform(settings) as restarted:
        threads = start_background_work(restarted, stopping := threading.Event())
        try:
            eventually(lambda: not site.leaderboard().rescoring)
        finally:
            stopping.set()
            for thread in threads:
                thread.join()
    after = {(move.team, move.new_rank, move.new_score) for move in found.moves}
    assert set(ranking_of(site)) == after != set(before)
    assert not advance_previews(site.platform)
    assert site.read(lambda session: session.scalar(select(func.count(PreviewScore.id)))) == 0


def test_reruns_are_queued_a_batch_ahead_of_the_slots_and_all_count_as_waiting(site):
    site.organize()
    submissions = enter_teams(site, "ABC")
    site.act(changes.confirm_change, site.propose(task_b="task_b"))
    finish_rescoring(site)
    status = site.read(queue_status)
    assert (status.evaluations["queued"], status.evaluations["waiting"]) == (1, 2)
    assert status.models_waiting == 3 * MODELS_PER_TASK
    site.work()
    assert not any(site.report(OPERATOR, each).is_outdated for each in submissions)


def test_a_rescoring_does_not_wait_behind_runs_that_need_a_worker(site):
    site.organize(tasks=["task_a", "task_b"])
    site.upload(site.member("A"))
    site.answer(site.claim(), Verdict.EXCEPTION)
    submissions = enter_teams(site, "BC")
    site.act(changes.confirm_change, site.act(changes.propose_withdrawal, task_id(site, "task_a")))
    finish_rescoring(site)
    assert site.leaderboard().rescoring == 1
    assert not any(site.report(OPERATOR, each).is_outdated for each in submissions)


def test_a_correction_does_not_wait_behind_an_earlier_changes_reruns(site, tmp_path):
    site.organize()
    submissions = enter_teams(site, "ABC")
    site.act(changes.confirm_change, retrained(site, tmp_path))
    finish_rescoring(site)
    site.answer(site.claim())
    site.act(changes.confirm_change, propose_correction(site))
    finish_rescoring(site)

    assert [site.report(OPERATOR, each).is_outdated for each in submissions] == [False, True, True]


def test_an_unsupported_upload_is_cancelled_without_waiting_for_its_teams_earlier_one(site):
    site.organize()
    user = site.member("A")
    earlier, torch = site.upload(user), site.upload(user, framework=Framework.TORCH)
    site.act(changes.confirm_change, site.propose(float64="float64"))
    finish_rescoring(site)
    assert [site.report(user, each).verdict for each in (earlier, torch)] == [
        None,
        Verdict.CANCELLED,
    ]


def test_taking_a_runtime_back_keeps_the_reruns_that_still_wait(site):
    site.organize()
    for letter in "ABC":
        site.upload(site.member(letter))
    site.work(runtime=ON_CPU)
    pin = site.act(change_runtime, "phase-1", Pin(Device.GPU)).before
    finish_rescoring(site)
    undone = site.act(change_runtime, "phase-1", pin)
    assert (undone.restarted, undone.models_to_run) == ([1], 0)
    finish_rescoring(site)
    board = site.leaderboard()
    assert (board.rescoring, [each.runtime_differs for each in board.entries]) == (0, [False] * 3)


def test_another_runtime_counts_the_values_that_waiting_reruns_lose_and_needs_consent(site):
    site.organize(device="cpu")
    submissions = [site.upload(site.member(letter)) for letter in "ABC"]
    site.work(runtime=ON_CPU)
    site.act(changes.confirm_change, propose_correction(site))

    with pytest.raises(RescoreRequired, match=f"{3 * MODELS_PER_TASK} runs on a model"):
        site.act(phases.update_phase, "phase-1", settings_of(site, device=Device.GPU))
    found = site.act(change_runtime, "phase-1", Pin(Device.GPU))
    assert (found.rerun, found.models_to_run) == (submissions, 3 * MODELS_PER_TASK)
    again = site.act(change_runtime, "phase-1", Pin(Device.GPU))
    assert (again.rerun, again.models_to_run) == ([], 0)


def test_a_preview_does_not_wait_for_one_whose_reference_data_is_lost(site):
    site.organize()
    enter_teams(site, "AB")
    change_id, lost_id = propose_correction(site), propose_correction(site, step=20)
    with site.platform.reading() as session:
        digest = session.get_one(TaskChange, lost_id).tasks["task_a"]["reference"]
    Path(site.platform.store.local_path(digest)).unlink()

    while advance_previews(site.platform):
        pass
    assert [preview(site, each).scores_to_compute for each in (change_id, lost_id)] == [0, 2]


@only_on("sqlite")
def test_more_teams_need_no_more_statements(site):
    def count():
        with statements(site) as found:
            site.read(carrying.preview_carry, OPERATOR, "pgdl", "phase-1", CLOSES)
            preview(site, change_id := site.propose(task_a=next(files)))
            site.act(changes.confirm_change, change_id)
        finish_rescoring(site)
        site.work()
        return len(found)

    files = iter(["public", "task_a"])
    site.organize(final={"takes_uploads": False, "max_submissions": 1})
    enter_teams(site, "AB")
    few = count()
    enter_teams(site, "CDE")
    assert count() <= few


def test_the_submissions_left_to_all_teams_are_those_of_each_ones_quota(site):
    site.organize(max_submissions=2)
    a, b, _ = map(site.member, "ABC")
    site.upload(a), site.upload(a), site.upload(b)
    site.act(grant, 2, "phase-1", GrantSettings(extra_submissions=3))
    with site.platform.reading() as session:
        phase, teams = (
            visible_phase(session, None, "pgdl", "phase-1"),
            session.scalars(select(Team)),
        )
        left = {team.id: quota_of(session, team, phase, NOON).left for team in teams}
        assert submissions_left(session, phase) == left == {1: 0, 2: 4, 3: 2}
