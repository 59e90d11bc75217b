"""Outdated scores, revisions, authors and tasks' names, in the pages and in the API."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from api_models.leaderboards import Leaderboard
from competition.access.roles import OPERATOR
from competition.accounts.tokens import issue_token
from competition.base.errors import Conflict
from competition.organizing import phases
from competition.submissions import actions
from competition.submissions.eligibility import own_team
from competition.tasks.changes import confirm_change, find_change
from competition.teams import membership
from pgdl.client import Client
from pgdl.remote.reports import show_leaderboard, show_submission
from tests.support.scores import add_entry, finish_run, sweep_all
from tests.support.served import served
from tests.support.site import CLOSES
from tests.support.visitor import Visitor

__all__ = ["served"]

HOME = "/competitions/pgdl"
PHASE, ORGANIZE = f"{HOME}/phases/phase-1", f"{HOME}/organize"
BOARDS = [f"{PHASE}/leaderboard{end}" for end in ("", ".csv", ".json")]
BOARDS += [f"/api/v1{path}" for path in BOARDS[:2]]


@pytest.fixture
def admin(site):
    return site.user("admin", is_admin=True)


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def printed(answer, capsys):
    capsys.readouterr()
    show_leaderboard("phase-1", Leaderboard(**answer), as_json=False)
    return "".join(capsys.readouterr())


def test_the_button_runs_an_outdated_leader_again_before_publication(
    site, app, visitor, admin, capsys
):
    site.organize(closes=CLOSES)
    organizer, a = Visitor(app, admin), site.member("A")
    lead, other = add_entry(site, a, 0), add_entry(site, site.member("B"), 0.5)
    site.act(confirm_change, site.propose(task_a="task_b"))
    actions.cancel(site.platform, OPERATOR, lead)
    finish_run(site, other, 0.5)
    assert "<bdi>Team B</bdi> leads" in visitor.read(BOARDS[0])
    rows = rows_of(visitor.client.get(BOARDS[1]))
    assert [(row["rank"], row["is_baseline"]) for row in rows] == [("1", "False"), ("", "False")]
    last = printed(visitor.client.get(BOARDS[3]).json, capsys).splitlines()[-1]
    assert last.split()[:3] == ["-", "Team", "A"] and "on outdated tasks" in last
    for path in (f"/submissions/{lead}", f"{PHASE}/submissions", f"{PHASE}/teams/1/history"):
        assert "Scored on outdated tasks" in Visitor(app, a).read(path)
    refused = organizer.send(f"{ORGANIZE}/phases/phase-1/publish")
    assert (refused.status_code, "Run them all again</button>" in refused.text) == (409, True)
    organizer.send(f"{ORGANIZE}/phases/phase-1/outdated")
    finish_run(site, lead, 5)
    assert organizer.send(f"{ORGANIZE}/phases/phase-1/publish").status_code == 303


def test_everyone_reads_each_revision_and_its_reason(site, visitor, admin, client_of, capsys):
    site.organize(closes=CLOSES, results="sealed")
    lead, _ = add_entry(site, site.member("A"), 0), add_entry(site, site.member("B"), 0.5)
    site.act(phases.publish_results, "phase-1", CLOSES)
    rerun = client_of(admin).post(f"/api/v1/submissions/{lead}/rerun?reason=<b>Faulty</b>")
    assert rerun.status_code == 200
    finish_run(site, lead, 5), sweep_all(site)
    for query, leader, second in (("", "Team B", "Team A"), ("?revision=1", "Team A", "Team B")):
        for path in BOARDS:
            text = visitor.read(path + query).replace("an entry of Team A", "")
            assert text.index(leader) < text.index(second), path + query
    page = visitor.read(BOARDS[0])
    assert "&lt;b&gt;Faulty" in page and "leaderboard?revision=1" in page
    assert "<b>Faulty</b>" in printed(visitor.client.get(BOARDS[3]).json, capsys)
    assert {visitor.client.get(f"{path}?revision=3").status_code for path in BOARDS} == {404}


def test_an_entry_keeps_its_authors_whoever_leaves_or_joins(site, app, admin, client_of):
    def join(handle):
        invitation = site.read(own_team, first, "pgdl").invitation
        membership.join_team(
            site.platform, user := site.user(handle), invitation, accepts_rules=True
        )
        return user

    site.organize(final={"takes_uploads": False})
    first = site.member("A")
    membership.leave_team(site.platform, join("gone"), "pgdl")
    second = join("second")
    entry = add_entry(site, first, 0, now=datetime.now(UTC))
    late = join("late")
    site.carry(), finish_run(site, entry + 1, 0)
    site.act(phases.publish_results, "phase-2", CLOSES)
    for user in (first, second, late):
        membership.leave_team(site.platform, user, "pgdl")
    api, organizer = client_of(admin), Visitor(app, admin)
    (finalist,) = api.get(f"/api/v1{HOME}/phases/phase-2/finalists").json["items"]
    assert [author["email"] for author in finalist["authors"]] == [first.email, second.email]
    assert "by <bdi>a</bdi>, <bdi>second</bdi>" in organizer.read(f"/submissions/{entry}")
    for path in ("teams", "participants.csv", "phases/phase-2/review"):
        assert second.email in organizer.read(f"{ORGANIZE}/{path}")


@pytest.mark.parametrize("results", ["live", "ladder"])
def test_an_unopened_phase_names_no_task(site, app, client_of, results):
    opens = datetime.now(UTC) + timedelta(days=1)
    site.organize(opens=opens, results=results)
    user = site.member("A")
    entry = add_entry(site, user, 0, now=opens)
    finish_run(site, site.baseline(), 0), sweep_all(site)
    own = [f"/submissions/{entry}", f"{PHASE}/teams/1/history"]
    visitor, api = Visitor(app, user), client_of(user)
    texts = [visitor.read(path) for path in BOARDS + own]
    texts += [api.get(f"/api/v1{path}").text for path in own]
    assert [("100" in text, "task_a" in text) for text in texts] == [(True, False)] * 9


def test_the_organizer_chooses_the_name_that_shows(site, app, admin, client_of):
    site.organize(["task_a", "task_b"], closes=CLOSES, task_names={"task_b": "Second"})
    user, organizer, api = site.member("A"), Visitor(app, admin), client_of(admin)
    entry = add_entry(site, user, 0)
    assert organizer.send(f"{ORGANIZE}/tasks/1/name", name="First").status_code == 303
    for name, status in (("Second", 409), ("../x", 400), ("One", 204)):
        assert api.put(f"/api/v1{HOME}/tasks/1/name", json={"name": name}).status_code == status
    site.organize(["task_a", "task_b"], closes=CLOSES)
    with pytest.raises(Conflict, match="would be shown as One"):
        site.organize(["task_a", "task_b"], closes=CLOSES, task_names={"task_b": "One"})
    assert site.read(find_change, OPERATOR, "pgdl", site.propose(One="public")).state == "failed"
    site.act(phases.release_tasks, "phase-1", CLOSES)
    own = [f"/submissions/{entry}", f"{PHASE}/teams/1/history", f"{HOME}/data"]
    for text in map(Visitor(app, user).read, BOARDS + own):
        assert ("Second" in text, "task_a" in text or "task_b" in text) == (True, False)
    (phase,) = yaml.safe_load(api.get(f"/api/v1{HOME}/competition.yaml").text)["phases"]
    assert phase["task_names"] == {"task_a": "One", "task_b": "Second"}


def test_the_client_gets_marks_authors_and_revisions(site, served, admin, client_of, capsys):
    site.organize(closes=CLOSES)
    user = site.member("A")
    entry = add_entry(site, user, 0)
    site.act(phases.publish_results, "phase-1", CLOSES)
    change = f"/api/v1{HOME}/task-changes/{site.propose(task_a='task_b')}"
    assert client_of(admin).post(f"{change}/confirm?reason=It leaked.").status_code == 204
    with Client(served, issue_token(site.platform, user.email, "tests")) as client:
        show_submission(client.submission(entry), as_json=False)
        assert "Authors: a\nIt was scored on outdated tasks." in capsys.readouterr().out
        finish_run(site, entry, 5), sweep_all(site)
        first, latest = (client.leaderboard("pgdl", "phase-1", number) for number in (1, None))
    assert first.entries[0].score == 100 > latest.entries[0].score
    assert latest.revisions[1].reason == "The tasks changed: It leaked."
