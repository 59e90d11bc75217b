"""Signing in at an OpenID Connect provider that runs on loopback."""

import pytest
from pydantic import HttpUrl, ValidationError

from competition.accounts.users import create_user, find_user, reset_password
from competition.infrastructure.settings import Settings
from competition.queue.heartbeats import record_heartbeat
from tests.support.provider import CLIENT_ID, Provider
from tests.support.servers import free_port, started
from tests.support.site import slots_of
from tests.support.visitor import PASSWORD, Visitor

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    callback = "http://localhost/login/provider/callback"
    yield from started(Provider, tmp_path_factory.mktemp("provider"), callback=callback)


@pytest.fixture
def settings(settings, provider):
    client = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": provider.password}
    return Settings(
        data_dir=settings.data_dir,
        site_url="http://localhost",
        oidc_issuer=provider.issuer,
        **client,
    )


def callback_for(visitor, provider, subject, email, is_verified=True, **request):
    started = visitor.client.get("/login/provider?next=/account", **request)
    return provider.authorize(started.location, subject, email, is_verified)


def sign_in(app, provider, *identity):
    visitor = Visitor(app)
    return visitor.client.get(
        callback_for(visitor, provider, *identity), follow_redirects=True
    ).text


def test_a_verified_address_gets_a_new_account_or_its_confirmed_one(site, app, provider):
    assert "new@example.org" in sign_in(app, provider, "one", "New@example.org")
    assert site.read(find_user, "new@example.org").name == "From Provider"
    assert "new@example.org" in sign_in(app, provider, "one", "moved@example.org", False)
    site.user("known")
    assert "known@example.org</p>" in sign_in(app, provider, "two", "known@example.org")
    assert "may be someone else" in sign_in(app, provider, "its-next-holder", "known@example.org")


def test_an_unverified_address_on_either_side_takes_no_account(site, app, provider):
    site.user("victim")
    create_user(site.platform, "typed@example.org", "Squatter", PASSWORD, is_confirmed=False)
    for identity, reason in (
        (("a", "victim@example.org", False), "has not verified"),
        (("c", "nobody@example.org", False), "has not verified"),
        (("d", "typed@example.org", True), "may be someone else"),
    ):
        page = sign_in(app, provider, *identity)
        assert (reason in page, "Sign out" in page) == (True, False)


def test_a_signed_in_person_connects_any_identity_until_the_password_is_reset(site, app, provider):
    person, identity = Visitor(app, site.user("a")), ("mine", "other@example.org", False)
    elsewhere = person.client.get("/login/provider", headers={"Referer": "https://evil.example/"})
    assert elsewhere.location == "/account"
    person.client.get(
        callback_for(person, provider, *identity, headers={"Referer": "http://localhost/account"})
    )
    assert "a@example.org</p>" in sign_in(app, provider, *identity)
    returning = Visitor(app)
    returning.client.get(callback_for(returning, provider, *identity))
    assert returning.send("/account/password", password=PASSWORD).status_code == 303
    assert "a@example.org</p>" in sign_in(app, provider, *identity)
    reset_password(site.platform, "a@example.org", PASSWORD)
    assert "has not verified" in sign_in(app, provider, *identity)


def test_a_callback_works_only_in_the_browser_that_started_it(app, provider):
    callback = callback_for(Visitor(app), provider, "e", "e@example.org")
    assert "did not confirm" in Visitor(app).client.get(callback, follow_redirects=True).text


def test_without_a_sandbox_the_provider_creates_no_account(site, app, provider):
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    assert "needs its secret link" in sign_in(app, provider, "f", "f@example.org")


def test_a_provider_that_is_down_is_named_as_the_cause(platform, request):
    platform.settings.oidc_issuer = HttpUrl(f"http://127.0.0.1:{free_port()}")
    assert (
        "provider does not answer"
        in request.getfixturevalue("app").test_client().get("/login/provider").text
    )


def test_an_issuer_needs_https():
    with pytest.raises(ValidationError, match="must start with https"):
        Settings(site_url="https://a.example", oidc_client_id="c", oidc_issuer="http://b.example")
