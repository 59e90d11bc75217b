import csv
import io
from datetime import timedelta
from zipfile import ZipFile

import pytest

from competition.access.audit import audit_log
from competition.access.roles import OPERATOR, visible_competition
from competition.base.errors import Conflict, NotAllowed, NotFound, OverQuota, RequestError
from competition.base.paging import Paging
from competition.organizing import carrying, competitions, entrants, judging, phases, review
from competition.results.reports import list_submissions
from competition.specs.competition import Draft, GrantSettings
from competition.submissions import actions
from competition.submissions.eligibility import own_team
from competition.teams.membership import leave_team
from ingestion_program.contract.verdicts import Verdict
from tests.support.site import MODELS_PER_TASK, NOON, OPENS

DAY = timedelta(days=1)
CLOSES = OPENS + DAY


def audit_actions(site):
    return [entry.action for entry in site.read(audit_log, OPERATOR, "pgdl", Paging()).items]


def constant(gap, number):
    return 0.0


def test_a_draft_is_its_organizers_alone(site):
    organizer, other = site.user("organizer"), site.user("other")
    draft = Draft(slug="pgdl", title="PGDL", organizer=organizer.email)
    with pytest.raises(NotAllowed, match="site administrator"):
        competitions.create_draft(site.platform, organizer, draft)
    competitions.create_draft(site.platform, OPERATOR, draft)
    with pytest.raises(NotFound):
        site.read(visible_competition, other, "pgdl")
    with pytest.raises(Conflict, match="Add a phase"):
        competitions.publish_competition(site.platform, organizer, "pgdl")
    with pytest.raises(Conflict, match="another organizer"):
        competitions.remove_organizer(site.platform, organizer, "pgdl", organizer.id)
    competitions.add_organizer(site.platform, organizer, "pgdl", other.email)
    competitions.remove_organizer(site.platform, other, "pgdl", organizer.id)
    with pytest.raises(NotFound):
        site.read(visible_competition, organizer, "pgdl")
    assert audit_actions(site)[:2] == [
        "Removed the organizer organizer@example.org.",
        "Named other@example.org an organizer.",
    ]


def test_a_rerun_keeps_its_time_and_charge_and_counts_only_once_complete(site):
    site.organize(max_submissions=2)
    user = site.member("A")
    submission = site.upload(user)
    site.work(constant)
    with pytest.raises(NotAllowed):
        judging.rerun(site.platform, user, submission)
    judging.rerun(site.platform, OPERATOR, submission)
    site.answer(site.claim())
    with pytest.raises(Conflict):
        actions.cancel(site.platform, user, submission)
    actions.cancel(site.platform, OPERATOR, submission)
    judging.rerun(site.platform, OPERATOR, submission)
    report = site.report(user, submission)
    assert (report.verdict, report.score, report.is_rerunning) == (Verdict.OK, 0, True)
    site.work()
    (entry,) = site.leaderboard().entries
    assert (entry.score, entry.submitted_at) == (100, NOON)
    assert site.upload(user)
    assert audit_actions(site)[:2] == [
        f"Ran submission {submission} again.",
        f"Cancelled submission {submission}.",
    ]


def test_a_rerun_after_our_fault_keeps_the_values_it_had(site):
    site.organize(public=["public"])
    user = site.member("A")
    submission = site.upload(user)
    site.answer(site.claim(), Verdict.CRASHED)
    judging.rerun(site.platform, OPERATOR, submission)
    site.work()
    assert site.report(user, submission).score == 100
    submission = site.upload(user)
    site.answer(site.claim()), site.answer(site.claim())
    while claim := site.claim():
        site.answer(claim, Verdict.PLATFORM_FAULT)
    judging.rerun(site.platform, OPERATOR, submission)
    assert len(list(iter(site.claim, None))) == MODELS_PER_TASK - 1


def test_disqualification_needs_a_reason_and_can_be_undone(site):
    site.organize()
    user = site.member("A")
    team = site.read(own_team, user, "pgdl").id
    site.upload(user)
    site.work(constant)
    best = site.upload(user)
    site.work()
    with pytest.raises(RequestError, match="reason may not be empty"):
        judging.disqualify(site.platform, OPERATOR, best, " ")
    judging.disqualify(site.platform, OPERATOR, best, "It carries the test set.")
    assert site.leaderboard().entries[0].score == 0
    assert site.report(user, best).disqualified == "It carries the test set."
    running = site.upload(user)
    site.act(entrants.disqualify_team, team, "Two accounts.")
    assert (site.leaderboard().rows, site.report(user, running).verdict) == ([], Verdict.CANCELLED)
    with pytest.raises(NotAllowed, match="Two accounts"):
        site.upload(user)
    with pytest.raises(NotAllowed, match="disqualified"):
        leave_team(site.platform, user, "pgdl")
    with pytest.raises(RequestError, match="whole team is disqualified"):
        judging.reinstate(site.platform, OPERATOR, running)
    site.act(entrants.reinstate_team, team)
    judging.reinstate(site.platform, OPERATOR, best)
    assert site.leaderboard().entries[0].score == 100
    assert "Disqualified Team A: Two accounts." in audit_actions(site)


def test_a_grant_gives_one_team_more_submissions_and_time(site):
    site.organize(closes=CLOSES, max_submissions_per_day=1, max_submissions=5, results="sealed")
    user = site.member("A")
    team = site.read(own_team, user, "pgdl").id
    with pytest.raises(RequestError, match="must be later"):
        site.act(entrants.grant, team, "phase-1", GrantSettings(closes=NOON))
    for _ in range(2):
        site.act(
            entrants.grant, team, "phase-1", GrantSettings(extra_submissions=1, closes=CLOSES + DAY)
        )
    for day, allowed in ((NOON, 2), (NOON + DAY, 1)):
        for _ in range(allowed):
            site.upload(user, day)
        with pytest.raises(OverQuota):
            site.upload(user, day)
    for late, now in ((user, CLOSES + DAY), (site.member("B"), CLOSES)):
        with pytest.raises(NotAllowed, match="closed on"):
            site.upload(late, now)
    with pytest.raises(Conflict, match="until 2020-07-17"):
        site.act(phases.publish_results, "phase-1", CLOSES)
    assert sum("grant to Team A" in action for action in audit_actions(site)) == 1


def test_results_are_published_only_when_over_and_stay_so(site):
    site.organize(closes=CLOSES, results="sealed")
    site.upload(site.member("A"))
    for step, now, cause in (
        (phases.publish_results, NOON, "has not closed"),
        (phases.publish_results, CLOSES, "unfinished"),
        (phases.release_tasks, CLOSES, "Publish the results"),
    ):
        with pytest.raises(Conflict, match=cause):
            site.act(step, "phase-1", now)
    site.work()
    site.act(phases.publish_results, "phase-1", CLOSES)
    site.organize(closes=CLOSES, results="sealed")
    assert site.leaderboard().entries[0].score == 100
    with pytest.raises(NotAllowed, match="closed on"):
        site.upload(site.member("B"), CLOSES)


@pytest.mark.parametrize(
    ("results", "step"), [("sealed", phases.publish_results), ("live", phases.release_tasks)]
)
def test_a_phase_that_awaits_carried_entries_is_not_ended_without_them(site, results, step):
    site.organize(final={"takes_uploads": False, "results": results})
    site.upload(site.member("A"))
    site.work()
    with pytest.raises(Conflict, match="Carry entries into it first"):
        site.act(step, "phase-2", NOON)
    site.carry()
    site.work()
    site.act(step, "phase-2", CLOSES)
    assert site.leaderboard(phase="phase-2").entries[0].score == 100


def test_picks_or_else_the_best_are_carried_once(site):
    site.organize(final={"max_submissions": 1, "takes_uploads": False})
    a, b = site.member("A"), site.member("B")
    picked, _ = site.upload(a), site.upload(b)
    site.work(constant)
    other, best = site.upload(a), site.upload(b, NOON + DAY)
    site.work()
    actions.pick(site.platform, a, picked, is_picked=True)
    with pytest.raises(Conflict, match="Take back another"):
        actions.pick(site.platform, a, other, is_picked=True)
    with pytest.raises(NotAllowed, match="takes no uploads"):
        site.upload(a, phase="phase-2")
    preview = site.read(carrying.preview_carry, OPERATOR, "pgdl", "phase-1", NOON)
    assert [(each.submission_id, each.obstacle) for each in preview] == [
        (picked, None),
        (best, None),
    ]
    assert site.claim() is None
    assert site.carry() == preview
    assert [(each.submission_id, each.obstacle) for each in site.carry()] == [
        (picked, "It has been carried already."),
        (best, "It has been carried already."),
    ]
    site.work()
    with site.platform.reading() as session:
        final = visible_competition(session, None, "pgdl").phases[1]
        carried = list_submissions(session, OPERATOR, final, Paging()).items
    assert [(each.carried_from, each.submitted_at) for each in carried] == [
        (best, NOON + DAY),
        (picked, NOON),
    ]


def test_carrying_from_a_sealed_phase_would_mark_the_best_entry(site):
    site.organize(results="sealed", final={"title": "Final"})
    with pytest.raises(Conflict, match="Publish Development first"):
        site.act(carrying.carry, "phase-1", NOON)


def test_the_finalists_code_comes_with_an_inert_index_and_flags(site):
    site.organize()
    first = site.upload(site.member("A", name="=cmd|' /C calc'!A0"))
    site.baseline()
    site.work()
    second, _ = site.upload(site.member("B")), site.upload(site.member("C"))
    site.work(constant)
    download = site.act(review.download_finalists, "phase-1", 2)
    archive = ZipFile(io.BytesIO(b"".join(download.chunks)))
    _, *rows = csv.reader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
    assert [row[:7] for row in rows] == [
        [
            "1",
            "'=cmd|' /C calc'!A0",
            "100.0",
            "True",
            f"rank-1-submission-{first}-near-perfect.zip",
            "tensorflow",
            "a <a@example.org>",
        ],
        [
            "2",
            "Team B",
            "0.0",
            "False",
            f"rank-2-submission-{second}.zip",
            "tensorflow",
            "b <b@example.org>",
        ],
    ]
    assert ZipFile(archive.open(rows[1][4])).namelist() == ["complexity.py"]
    assert audit_actions(site)[0].startswith("Downloaded the code")
