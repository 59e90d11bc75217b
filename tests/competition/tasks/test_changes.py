import csv
import io
import json
import shutil
from collections import Counter
from datetime import timedelta
from zipfile import ZipFile

import pytest
from sqlalchemy import update

from competition import queue
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict, NotAllowed, NotFound, RequestError
from competition.organizing.competitions import add_organizer
from competition.organizing.judging import rerun
from competition.organizing.phases import release_tasks
from competition.queue.checks import claim_check, hand_back_check, is_check_due, renew_check
from competition.results.diagnostics import task_details
from competition.results.leaderboard_export import leaderboard_csv
from competition.specs.manifest import store_task
from competition.submissions import actions
from competition.tables import ChangeState, TaskChange
from competition.tasks import changes
from competition.tasks.downloads import download_task, list_tasks
from competition.tasks.preview import preview_change
from ingestion_program.contract.verdicts import Verdict
from tasks_data.storage.layout import open_tasks
from tests.support.site import MODELS_PER_TASK, OPENS
from tests.support.tasks import write_task

CLOSES = OPENS + timedelta(days=1)


def task_id(site, name):
    return next(task.id for task in site.read(list_tasks, OPERATOR, "pgdl") if task.name == name)


def find(site, change_id):
    return site.read(changes.find_change, OPERATOR, "pgdl", change_id)


def preview(site, change_id):
    with site.platform.reading() as session:
        change = changes.find_change(session, OPERATOR, "pgdl", change_id)
        return preview_change(session, site.platform.store, change)


def ranking_of(site):
    return [(entry.team, entry.rank, entry.score) for entry in site.leaderboard(OPERATOR).entries]


def retrained(site, folder, model="model_3"):
    """Has task_a checked again, with other weights for one model."""
    write_task(folder, "task_a", seed=1)
    shutil.copy(
        site.task_files["task_b"].models[model].weights, folder / "input_data/task_a" / model
    )
    change_id = site.act(changes.propose_path, "phase-1", str(folder))
    with open_tasks(folder) as (task,):
        manifest = store_task(site.platform.store, task, scored=True)
    changes.record_check_result(site.platform, claim_check(site.platform), {"task_a": manifest}, [])
    return change_id


def test_corrected_reference_data_rescores_as_previewed_and_runs_nothing(site):
    site.organize(tasks=["task_a", "task_b"])
    site.upload(site.member("A"))
    site.work()
    site.upload(site.member("B"))
    site.work(lambda gap, number: number)
    before = ranking_of(site)
    reference = json.loads(site.task_files["task_a"].reference.read_text())
    for number, model in reference.items():
        model["metrics"]["test_acc"] = 1 - int(number) / 10
    content = json.dumps(reference).encode("utf-8-sig")
    change_id = site.act(changes.propose_reference, task_id(site, "task_a"), content)
    found = preview(site, change_id)
    assert (ranking_of(site), found.models_to_run) == (before, 0)
    assert [(move.team, move.rank, move.score) for move in found.moves] == before
    site.act(changes.confirm_change, change_id)
    assert site.claim() is None
    assert (
        set(ranking_of(site))
        == {(m.team, m.new_rank, m.new_score) for m in found.moves}
        != set(before)
    )
    assert {e.team: e.tasks["task_a"] for e in site.leaderboard().entries}["Team B"] == 100
    with pytest.raises(Conflict, match="applied"):
        site.act(changes.confirm_change, change_id)
    del reference["3"]
    with pytest.raises(RequestError, match="does not list model_3"):
        site.act(changes.propose_reference, task_id(site, "task_a"), json.dumps(reference).encode())


def test_sweeps_finish_a_rescoring_that_is_too_large_for_one_call(site, monkeypatch):
    site.organize(tasks=["task_a", "task_b"])
    site.baseline("One"), site.baseline("Two")
    site.work()
    monkeypatch.setattr("competition.queue.scheduling.BATCH", 1)
    site.act(changes.confirm_change, site.act(changes.propose_withdrawal, task_id(site, "task_a")))
    assert site.leaderboard().rescoring == 1
    queue.sweep(site.platform), queue.sweep(site.platform)
    assert [row.tasks for row in site.leaderboard().rows] == [{"task_b": 100}] * 2


def test_a_score_from_before_a_change_of_tasks_is_marked_until_it_is_replaced(site, tmp_path):
    def marks():
        board = site.leaderboard()
        rows = csv.DictReader(b"".join(leaderboard_csv(board, "").chunks).decode().splitlines())
        found = [entry.is_outdated for entry in board.entries]
        assert [row["is_outdated"] == "True" for row in rows] == found
        return found

    site.organize()
    submission = site.upload(site.member("A"))
    site.work()
    assert marks() == [False]
    site.act(changes.confirm_change, retrained(site, tmp_path / "new"))
    assert marks() == [True]
    actions.cancel(site.platform, OPERATOR, submission)
    assert (marks(), site.leaderboard().rescoring) == ([True], 0)
    rerun(site.platform, OPERATOR, submission)
    site.work()
    assert marks() == [False]


def test_releasing_a_task_opens_no_earlier_version_of_it(site, tmp_path):
    def opened():
        return len(site.read(task_details, site.platform.store, user, submission))

    site.organize(closes=CLOSES)
    user = site.member("A")
    submission = site.upload(user)
    site.work()
    site.act(release_tasks, "phase-1", CLOSES)
    site.act(changes.confirm_change, retrained(site, tmp_path / "new"))
    actions.cancel(site.platform, OPERATOR, submission)
    assert opened() == 0
    rerun(site.platform, OPERATOR, submission)
    site.work()
    assert opened() == 1


def test_a_withdrawal_rescores_and_runs_again_those_that_failed_on_the_task(site):
    site.organize(tasks=["task_a", "task_b"])
    site.upload(site.member("A"))
    site.work(lambda gap, number: gap + number / 20)
    failed = site.upload(site.member("B"))
    site.answer(site.claim(), Verdict.EXCEPTION)
    kept = site.leaderboard(OPERATOR).entries[0].tasks["task_b"]
    change_id = site.act(changes.propose_withdrawal, task_id(site, "task_a"))
    found = preview(site, change_id)
    assert (found.models_to_run, found.failed) == (8, [failed])
    site.act(changes.confirm_change, change_id)
    (entry,) = site.leaderboard(OPERATOR).entries
    assert (entry.score, entry.tasks) == (kept, {"task_b": kept})
    assert [claim.submission_id for claim in iter(site.claim, None)] == [failed] * 8
    last = site.act(changes.propose_withdrawal, task_id(site, "task_b"))
    with pytest.raises(Conflict, match="must keep a task"):
        site.act(changes.confirm_change, last)


def test_a_new_version_runs_only_the_changed_model(site, tmp_path):
    site.organize()
    user = site.member("A")
    submission = site.upload(user)
    site.work()
    change_id = retrained(site, tmp_path / "new")
    assert (find(site, change_id).state, preview(site, change_id).models_to_run) == (
        ChangeState.READY,
        1,
    )
    site.act(changes.confirm_change, change_id)
    (claim,) = iter(site.claim, None)
    assert site.names(claim) == ("task_a", "model_3")
    assert (site.leaderboard().rescoring, site.report(user, submission).score) == (1, 100)
    site.answer(claim, value=-1.0)
    assert site.report(user, submission).score < 100


def test_a_running_submission_moves_to_the_new_version_with_its_values(site, tmp_path):
    site.organize(max_submissions=1)
    user = site.member("A")
    submission = site.upload(user)
    done = [site.claim() for _ in range(3)]
    for claim in done:
        site.answer(claim)
    held = site.claim()
    change_id = retrained(site, tmp_path / "new", site.names(done[0])[1])
    assert preview(site, change_id).models_to_run == 1
    site.act(changes.confirm_change, change_id)
    assert not site.answer(held)
    rest = list(iter(site.claim, None))
    assert len(rest) == MODELS_PER_TASK - 2
    for claim in rest:
        site.answer(claim)
    report = site.report(user, submission)
    assert (report.verdict, report.uses_quota) == (Verdict.OK, True)


def test_a_preview_counts_what_earlier_changes_left_undone(site, tmp_path):
    site.organize()
    cancelled, pending, done = (site.upload(site.member(letter)) for letter in "ABC")
    site.work()
    site.act(changes.confirm_change, site.propose(task_b="task_b"))
    for submission in (cancelled, pending):
        actions.cancel(site.platform, OPERATOR, submission)
    site.work()
    rerun(site.platform, OPERATOR, pending)
    site.answer(site.claim())
    content = site.task_files["task_a"].reference.read_bytes() + b" "
    change_id = site.act(changes.propose_reference, task_id(site, "task_a"), content)
    found = preview(site, change_id)
    assert [(move.team, move.rank, move.new_rank) for move in found.moves] == [("Team C", 1, None)]
    site.act(changes.confirm_change, change_id)
    claims = Counter(claim.submission_id for claim in iter(site.claim, None))
    assert claims == {cancelled: MODELS_PER_TASK, pending: 2 * MODELS_PER_TASK - 1}
    assert found.models_to_run == claims.total()
    assert not site.report(OPERATOR, done).is_outdated


def test_a_preview_ranks_outdated_scores_whose_values_hold_again(site):
    site.organize()
    cancelled, _ = site.upload(site.member("A")), site.upload(site.member("B"))
    site.work(lambda gap, number: gap + number / 20)
    site.act(changes.confirm_change, site.propose(task_b="task_b"))
    actions.cancel(site.platform, OPERATOR, cancelled)
    site.work()
    change_id = site.act(changes.propose_withdrawal, task_id(site, "task_b"))
    found = preview(site, change_id)
    site.act(changes.confirm_change, change_id)
    assert (found.models_to_run, site.claim()) == (0, None)
    assert [(move.team, move.rank) for move in found.moves] == [("Team B", 1), ("Team A", None)]
    assert set(ranking_of(site)) == {(m.team, m.new_rank, m.new_score) for m in found.moves}


def test_a_check_outlives_its_worker_but_not_for_ever(site, settings):
    site.organize()
    change_id = site.act(changes.propose_archive, None, "C:\\data\\tasks.zip", [b"PK", b"..."])
    assert is_check_due(site.platform)
    hand_back_check(site.platform, claim_check(site.platform))
    for _ in range(3):
        lost = claim_check(site.platform)
        assert (lost.title, claim_check(site.platform)) == ("tasks.zip", None)
        with site.platform.writing() as session:
            session.execute(update(TaskChange).values(lease_expires_at=OPENS))
    assert claim_check(site.platform) is None
    assert not renew_check(site.platform, lost)
    changes.record_check_result(site.platform, lost, {}, [])
    assert find(site, change_id).state is ChangeState.FAILED
    assert not list(settings.data_dir.glob("files/uploads/*"))


def test_only_an_administrator_names_a_path(site):
    site.organize()
    organizer = site.user("organizer")
    site.act(add_organizer, organizer.email)
    with pytest.raises(NotAllowed, match="site administrator"):
        changes.propose_path(site.platform, organizer, "pgdl", None, "/srv/tasks")


@pytest.mark.parametrize("shares", [True, False])
def test_a_public_task_downloads_as_a_task_with_or_without_its_test_set(site, tmp_path, shares):
    site.organize(public=["public"], settings={"share_test_shards": shares})
    user, store = site.member("A"), site.platform.store
    content = b"".join(
        site.read(download_task, site.platform, user, "pgdl", task_id(site, "public")).chunks
    )
    assert any("/test/" in name for name in ZipFile(io.BytesIO(content)).namelist()) == shares
    (tmp_path / "public.zip").write_bytes(content)
    with open_tasks(tmp_path / "public.zip") as (task,):
        manifest = store_task(store, task, scored=False)
    assert manifest == site.manifest("public").model_copy(
        update={} if shares else {"test_shards": ()}
    )
    with pytest.raises(NotFound):
        site.read(download_task, site.platform, user, "pgdl", task_id(site, "task_a"))
