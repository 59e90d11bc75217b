"""A site without a sandbox runs no stranger's code."""

import io

import pytest

from competition.access.roles import OPERATOR
from competition.accounts.signup import invite_by_key, sign_up
from competition.accounts.trust import signup_key, signup_path
from competition.accounts.users import find_user
from competition.base.errors import RequestError
from competition.infrastructure.settings import Settings
from competition.organizing.judging import rerun
from competition.queue import claim_model, next_task_run
from competition.queue.heartbeats import record_heartbeat
from competition.tables import Membership
from competition.teams.membership import create_team
from competition.upgrade.opening import open_platform
from pgdl.hosting.services import work
from tests.support.site import MEASURE, Site, profiles_of, slots_of
from tests.support.visitor import SUBMISSIONS, Visitor
from web.app import create_app
from worker.settings import WorkerSettings


@pytest.fixture
def early_member(site, visitor):
    """Signed up, as `visitor`, while the site had a sandbox."""
    site.organize()
    visitor.sign_up()
    user = site.read(find_user, "a@example.org")
    create_team(site.platform, user, "pgdl", "Team A")
    return user


def test_signing_up_needs_the_link_even_before_the_worker_is_up(site):
    site.organize()
    link = signup_path(site.platform)
    app = create_app(Settings(data_dir=site.platform.settings.data_dir, sandbox="none"))
    with app.extensions["platform"]:
        stranger, invited = Visitor(app), Visitor(app)
        for path in ("/register", "/register?key=", "/register?key=é", link[:-1]):
            assert "needs its secret link" in stranger.read(path)
            assert stranger.sign_up(path).status_code == 403
        invited.read(link)
        assert invited.sign_up().status_code == 303
        invited.send("/competitions/pgdl/team", name="Team A")
        assert invited.upload().status_code == 303
        assert link not in invited.read("/account")
        assert link in Visitor(app, site.user("admin", is_admin=True)).read("/account")


def test_an_earlier_account_uploads_only_after_it_has_opened_the_link(
    site, visitor, early_member, client_of
):
    link = signup_path(site.platform)
    assert visitor.client.get(link).status_code == 403  # With a sandbox it confirms nobody.
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    by_api = client_of(early_member).post(
        f"/api/v1{SUBMISSIONS}", data={"file": (io.BytesIO(MEASURE), "complexity.py")}
    )
    for refused in (visitor.upload(), by_api):
        assert (refused.status_code, "secret sign-up link" in refused.text) == (403, True)
    assert visitor.client.get(link[:-1]).status_code == 403
    assert visitor.client.get(link).status_code == 303
    assert visitor.upload().status_code == 303


def test_the_link_does_not_vouch_for_an_address(site):
    site.organize(settings={"registration": "domains", "email_domains": ["example.org"]})
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    key = signup_key(site.platform)
    new = sign_up(site.platform, "a@example.org", "A", "a long password", "client", key)
    invite_by_key(site.platform, new, key)
    create_team(site.platform, site.read(find_user, new.email), "pgdl", "Team A")
    assert not site.read(lambda session: session.get(Membership, 1).is_approved)


def test_a_worker_without_a_sandbox_passes_by_a_strangers_rerun(site, early_member):
    submission = site.upload(early_member)
    site.work()
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    rerun(site.platform, OPERATOR, submission)
    assert "a worker that has a sandbox" in site.report(OPERATOR, submission).waiting_reason
    due = next_task_run(site.platform, profiles_of())
    with open_platform(Settings(data_dir=site.platform.settings.data_dir, sandbox="none")) as bare:
        assert next_task_run(bare, profiles_of()) is None
        assert claim_model(bare, due, "worker-1", profiles_of()) is None
        invite_by_key(site.platform, early_member, signup_key(site.platform))
        assert Site(bare, {}).claim().submission_id == submission


def test_a_worker_without_a_sandbox_does_not_start_on_a_strangers_upload(site, early_member):
    site.upload(site.member("B"))
    waiting = site.upload(early_member)
    settings = WorkerSettings(data_dir=site.platform.settings.data_dir, sandbox="none")
    with pytest.raises(RequestError, match=f"would run as you: {waiting}\\."):
        work(settings, None, 1)
