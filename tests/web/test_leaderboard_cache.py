"""A cached leaderboard is the one that would be made afresh, for each viewer and at each moment."""

import io
import re
import sqlite3
import time
from datetime import timedelta

import pytest
from sqlalchemy import event, update

from competition.backup.restoring import restore_site
from competition.backup.saving import back_up_site
from competition.infrastructure.change_triggers import UNWATCHED_TABLES
from competition.infrastructure.read_cache import ReadCache
from competition.infrastructure.settings import Settings
from competition.organizing import phases
from competition.queue.heartbeats import record_heartbeat
from competition.tables import Competition, Evaluation, Membership, Phase, Team, User, Worker
from competition.tables.base import utc_now
from competition.tables.workers import HEARTBEAT_TIMEOUT
from competition.tasks.changes import confirm_change
from competition.teams.rules import accept_rules
from tests.support.scores import add_entry, finish_run, sweep_all
from tests.support.site import CLOSES, slots_of
from tests.support.visitor import Visitor
from web.app import create_app

PAGE = "/competitions/pgdl/phases/phase-1/leaderboard"
API = f"/api/v1{PAGE}"
TOKEN = re.compile('name="csrf_token" value="([^"]+)"')


def write(site, statement):
    with site.platform.writing() as session:
        session.execute(statement)


def shown(client, path):
    response = client.get(path)
    return response.status_code, response.headers.get("ETag"), TOKEN.sub("", response.text)


def status_with(client, path, earlier):
    return client.get(path, headers={"If-None-Match": earlier.headers["ETag"]}).status_code


def afresh(app, client, path):
    platform = app.extensions["platform"]
    kept, platform.read_cache = platform.read_cache, ReadCache()
    try:
        return shown(client, path)
    finally:
        platform.read_cache = kept


@pytest.mark.parametrize("results", ["live", "ladder"])
@pytest.mark.slow
def test_after_any_change_everyone_gets_what_no_cache_would_give(app, site, client_of, results):
    site.organize(results=results, closes=CLOSES)
    a, b, admin = site.member("A"), site.member("B"), site.user("admin", is_admin=True)
    add_entry(site, a, 1)
    readers = [(Visitor(app, user).client, PAGE) for user in (None, a, b, admin)]
    readers += [(readers[1][0], f"{PAGE}?sort=last_upload&per_page=1")]
    readers += [(app.test_client(), API), (client_of(a), API), (client_of(b), API)]
    last = []
    for change in (
        lambda: sweep_all(site),
        lambda: add_entry(site, b, 0),
        lambda: sweep_all(site),
        lambda: finish_run(site, site.baseline(), 2),
        lambda: last.append(site.upload(a, CLOSES - timedelta(seconds=1))),
        lambda: (finish_run(site, last[0], 0.1), sweep_all(site)),
        lambda: write(site, update(Team).filter_by(name="Team A").values(name="Renamed")),
        lambda: site.act(confirm_change, site.propose(task_a="task_b")),
        lambda: (site.work(), sweep_all(site)),
        lambda: site.act(phases.publish_results, "phase-1", CLOSES),
        lambda: write(site, update(Membership).filter_by(user_id=b.id).values(left_at=CLOSES)),
        lambda: write(site, update(User).values(is_admin=False)),
        lambda: write(site, update(Competition).values(private=True)),
    ):
        before = [shown(*reader) for reader in readers]
        change()
        after = [shown(*reader) for reader in readers]
        assert after == [afresh(app, *reader) for reader in readers]
        assert after != before


def test_it_reads_no_table_that_is_not_watched(app, site, client_of):
    site.organize(closes=CLOSES, settings={"rules": "Be fair."})
    admin, read = site.user("admin", is_admin=True), set()
    finish_run(site, site.baseline(), 1)

    def note(action, table, *_):
        read.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    engine = app.extensions["platform"].engine
    event.listen(engine, "checkout", lambda connection, *_: connection.set_authorizer(note))
    for change in (lambda: None, lambda: site.act(phases.publish_results, "phase-1", CLOSES)):
        change()
        Visitor(app, admin).read(f"{PAGE}?sort=task&task=task_a")
        assert client_of(admin).get(API).json["baselines"]
    assert {"evaluations", "published_rankings"} < read
    assert read & UNWATCHED_TABLES == {"change_stamps", "workers"}  # The site's state.


@pytest.mark.parametrize("path", [PAGE, API])
def test_what_has_not_changed_costs_one_query_and_gives_304(app, site, path):
    site.organize()
    user, client, statements = site.member("A"), app.test_client(), []
    add_entry(site, user, 1)
    first = client.get(path)
    engine = app.extensions["platform"].engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert status_with(client, path, first) == 304
    assert sum(each.startswith("SELECT") for each in statements) == 1
    assert first.headers["Cache-Control"] == "private, no-cache"
    site.upload(user)
    assert status_with(client, path, first) == 200


@pytest.mark.parametrize("results", ["sealed", "ladder"])
def test_a_hidden_score_changes_no_etag_in_any_process(app, site, client_of, results):
    site.organize(results=results)
    user = site.member("A")
    add_entry(site, user, 0), add_entry(site, user, 5), sweep_all(site)
    readers = [(Visitor(app, user).client, PAGE), (client_of(user), API)]
    organizer = client_of(site.user("admin", is_admin=True))
    before, theirs = [shown(*reader) for reader in readers], organizer.get(API)
    write(site, update(Evaluation).filter_by(submission_id=2).values(score=100.5))
    assert [shown(*each) for each in readers] == before == [afresh(app, *each) for each in readers]
    assert status_with(organizer, API, theirs) == 200
    assert theirs.headers["Cache-Control"] == "no-store"


def test_each_session_gets_its_own_token_and_its_own_messages(app, site):
    site.organize()
    user = site.member("A")
    one, other = Visitor(app, user).client, Visitor(app, user).client
    first = one.get(PAGE)
    assert status_with(other, PAGE, first) == 200
    with one.session_transaction() as cookie:
        cookie["_flashes"] = [("message", "Only once.")]
    assert ["Only once." in each.get(PAGE).text for each in (other, one, one)] == [
        False,
        True,
        False,
    ]
    token = TOKEN.search(other.get(PAGE).text)[1]
    assert one.post("/logout", data={"csrf_token": token}).status_code == 400
    assert other.post("/logout", data={"csrf_token": token}).status_code == 302
    assert "Sign out" not in other.get(PAGE).text


def test_an_organizer_can_view_it_as_a_participant_and_back(app, site):
    site.organize(results="sealed")
    add_entry(site, site.member("A"), 1)
    organizer = Visitor(app, site.user("admin", is_admin=True))
    with app.test_request_context():
        switch = app.url_for("overview.switch_view", slug="pgdl")
    for is_shown in (True, False, True):
        assert ("Team A" in organizer.read(PAGE)) == is_shown
        organizer.send(switch, as_participant="on" if is_shown else None)


def test_only_those_who_have_yet_to_accept_changed_rules_are_told(app, site):
    site.organize()
    users = site.member("A"), site.member("B")
    visitors = [Visitor(app, user) for user in users]

    def told():
        return ["The rules have changed" in visitor.read(PAGE) for visitor in visitors]

    assert told() == [False, False]
    site.organize(settings={"rules": "Be fair."})
    assert told() == [True, True]
    accept_rules(site.platform, users[0], "pgdl")
    assert told() == [False, True]


def test_a_phase_opens_and_a_worker_lapses_with_no_write(app, site, visitor):
    site.organize()
    finish_run(site, site.baseline(), 1)
    record_heartbeat(site.platform, "worker", "none", slots_of(1))
    visitor.read(PAGE)  # The first request is slow.
    soon = utc_now() + timedelta(seconds=1.5)
    write(site, update(Phase).values(opens_at=soon))
    write(site, update(Worker).values(seen_at=soon + timedelta(seconds=1) - HEARTBEAT_TIMEOUT))
    for expected, pause in (([False, True], 0), ([True, True], 1), ([True, False], None)):
        page = visitor.read(PAGE)
        assert ["task_a" in page, "No sandbox" in page] == expected
        if pause is not None:
            time.sleep(max((soon - utc_now()).total_seconds() + pause + 0.01, 0))


def test_links_have_the_sub_path_of_each_request(app, site):
    site.organize()
    for prefix in ("", "/one", "/two"):
        page = app.test_client().get(PAGE, base_url=f"http://localhost{prefix}").text
        assert f'href="{prefix}{PAGE}"' in page


@pytest.mark.slow
def test_a_running_site_shows_what_is_restored_into_it(site, tmp_path):
    site.organize()
    add_entry(site, site.member("A"), 1)
    back_up_site(site.platform.settings, backup := io.BytesIO())
    app = create_app(settings := Settings(data_dir=tmp_path / "empty"))
    with app.extensions["platform"] as platform:
        assert app.test_client().get(PAGE).status_code == 404
        restore_site(settings, io.BytesIO(backup.getvalue()), "site.tar")
        assert "Team A" in Visitor(app).read(PAGE)
        with platform.writing() as session:
            session.execute(update(Team).values(name="Renamed"))
        assert "Renamed" in Visitor(app).read(PAGE)
