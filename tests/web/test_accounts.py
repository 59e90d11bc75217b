import re

import pytest
from argon2 import PasswordHasher

from competition.accounts.signup import sign_up
from competition.accounts.tokens import issue_token, token_owner
from competition.accounts.trust import signup_path
from competition.accounts.users import create_user, find_user
from competition.base.errors import RequestError, TooOften
from competition.infrastructure.settings import Settings
from competition.queue.heartbeats import record_heartbeat
from tests.support.mail import link_in
from tests.support.site import slots_of
from tests.support.visitor import PASSWORD, Visitor
from web import context
from web.app import create_app
from web.formatting import absolute


class Inbox(list):
    """What the site has mailed, as of the last call of `link` or `fetch`."""

    def __init__(self, post):
        self._post = post

    def fetch(self):
        self += self._post.collect()
        return self

    def link(self):
        return link_in(self.fetch()[-1])


@pytest.fixture
def mailing(platform, post):
    """A site with a real mail server, and what that has received."""
    app = create_app(platform.settings)
    with app.extensions["platform"]:
        yield app, Inbox(post)


def test_mailed_links_sign_up_and_reset_and_tell_nobody_who_has_an_account(site, mailing):
    app, inbox = mailing
    visitor = Visitor(app)
    assert visitor.sign_up().status_code == 403
    for_a_stranger = visitor.send("/mail-link", email="A@example.org")
    assert (inbox.fetch()[0]["To"], inbox[0]["Subject"]) == (
        "a@example.org",
        "PGDL: Create your account",
    )
    welcomed = visitor.send(inbox.link(), name="Participant", password=PASSWORD)
    assert re.search("Secure; HttpOnly; .*SameSite=Lax", welcomed.headers["Set-Cookie"])
    assert "Participant" in visitor.read("/account")
    assert "has been used" in visitor.client.get(inbox.link()).text
    token = issue_token(site.platform, "a@example.org", "laptop")

    forgetful = Visitor(app)
    assert forgetful.send("/mail-link", email="a@example.org").text == for_a_stranger.text
    assert forgetful.send(inbox.link() + "x", password="another password").status_code == 400
    forgetful.send(inbox.link(), password="another password")
    assert "Participant" in forgetful.read("/account")
    assert forgetful.send(inbox.link(), password="a third password").status_code == 400
    assert visitor.client.get("/account").location.startswith("/login")
    assert site.read(token_owner, token) is None

    injected = forgetful.send("/mail-link", email="a@example.org\r\nBcc: b@example.org")
    assert (injected.status_code, len(inbox.fetch())) == (400, 2)
    statuses = [forgetful.send("/mail-link", email="a@example.org").status_code for _ in range(4)]
    assert statuses == [200, 200, 200, 429]


@pytest.mark.parametrize(
    "address",
    [
        "=?utf-8?q?other?=@example.org",
        "=?utf-8?q?a=0Ab?=@example.org",
        "a%other.org@example.org",
        "other.org!a@example.org",
    ],
)
def test_an_address_that_could_lead_to_another_gets_no_mail_and_no_account(
    visitor, request, address
):
    without_mail = visitor.send("/register", name="Participant", email=address, password=PASSWORD)
    app, inbox = request.getfixturevalue("mailing")
    for refused in (
        Visitor(app).send("/mail-link", email=address),
        without_mail,
    ):
        assert (refused.status_code, "to another address" in refused.text) == (400, True)
    assert not inbox.fetch()


def test_without_a_sandbox_a_mailed_link_lets_no_stranger_in(site, mailing):
    app, inbox = mailing
    create_user(site.platform, "b@example.org", "Stranger", PASSWORD, is_confirmed=False)
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    stranger = Visitor(app)
    stranger.send("/mail-link", email="a@example.org")
    assert stranger.send(inbox.link(), name="Stranger", password=PASSWORD).status_code == 403
    stranger.send("/mail-link", email="b@example.org")
    assert stranger.send(inbox.link(), password="another password").status_code == 303
    assert not site.read(find_user, "b@example.org").is_confirmed
    assert Visitor(app).sign_up(signup_path(site.platform)).status_code == 303


def test_guessing_stops_after_ten_but_not_for_the_owner_elsewhere(app, platform):
    create_user(platform, "a@example.org", "Participant", PASSWORD)
    guesser, owner = Visitor(app), Visitor(app)
    for number in range(10):
        guess = guesser.send("/login", email=" " * number + "A@example.org", password="")
        assert guess.status_code == 200
    assert guesser.send("/login", email="a@example.org", password=PASSWORD).status_code == 429
    owner.client.environ_base["REMOTE_ADDR"] = "127.0.0.2"
    assert owner.send("/login", email="a@example.org", password=PASSWORD).status_code == 302


@pytest.mark.parametrize(
    ("proxies", "client", "scheme"),
    [(0, "127.0.0.1", "http"), (1, "192.0.2.3", "https"), (2, "192.0.2.2", "https")],
)
def test_forwarded_headers_count_only_as_far_as_proxies_are_trusted(
    platform, proxies, client, scheme
):
    app = create_app(Settings(data_dir=platform.settings.data_dir, trusted_proxies=proxies))
    app.add_url_rule("/seen", "seen", lambda: [context.client_address(), absolute("/")])
    headers = {
        "X-Forwarded-For": "192.0.2.1, 192.0.2.2, 192.0.2.3",
        "X-Forwarded-Proto": "https, https",
        "X-Forwarded-Host": "forged.example.org",
    }
    with app.extensions["platform"]:
        seen = app.test_client().get("/seen", headers=headers).json
    assert seen == [client, f"{scheme}://localhost/"]


def test_a_person_manages_their_tokens_and_password(site, visitor):
    visitor.sign_up()
    token = re.search(r"pgdl_[\w-]{40,}", visitor.send("/account/tokens", name="Laptop").text)[0]
    assert site.read(token_owner, token).email == "a@example.org"
    assert token not in visitor.read("/account")
    visitor.send("/account/tokens/1/revoke")
    assert site.read(token_owner, token) is None
    assert (
        visitor.send("/account/password", current="wrong", password="a new password").status_code
        == 400
    )
    visitor.send("/account/password", current=PASSWORD, password="a new password")
    assert "Your password is changed" in visitor.read("/account")


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/account?a=b%20c", "/account?a=b%20c"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("/\t/example.org", "/"),
        ("https://example.org/", "/"),
        ("javascript:alert(1)", "/"),
    ],
)
def test_signing_in_leads_back_but_never_to_another_site(app, site, wanted, given):
    client = Visitor(app, site.user("a")).client
    assert client.get("/login", query_string={"next": wanted}).location == given


def test_a_wrong_password_an_unknown_address_and_a_closed_account_look_the_same(app, platform):
    user = create_user(platform, "a@example.org", "Participant", PASSWORD)
    visitor, signed_in = Visitor(app), Visitor(app, user)

    def failure(email, password):
        response = visitor.send("/login", email=email, password=password)
        assert (response.status_code, "password is wrong" in response.text) == (200, True)
        return re.sub('value="[^"]*"', "", response.text)

    pages = {failure("a@example.org", "wrong"), failure("b@example.org", PASSWORD)}
    assert "Participant" in signed_in.read("/account")
    with platform.writing() as session:
        find_user(session, user.email).active = False
    pages |= {failure("a@example.org", PASSWORD), failure("no\0address", PASSWORD)}
    assert len(pages) == 1
    assert signed_in.client.get("/account").location.startswith("/login")


def test_signing_in_needs_a_form_token_and_signing_out_ends_the_old_one(app, site):
    visitor = Visitor(app, site.user("a"))
    old_token = visitor.token
    assert visitor.client.get("/logout").status_code == 405
    assert visitor.send("/logout").location == "/"
    assert visitor.client.get("/account").location.startswith("/login")
    for form in ({}, {"csrf_token": old_token}):
        assert "This form has expired" in visitor.client.post("/login", data=form).text


@pytest.mark.slow
def test_a_lecture_hall_signs_up_from_one_address_but_cannot_probe_for_accounts(
    platform, monkeypatch
):
    monkeypatch.setattr(PasswordHasher, "hash", lambda _hasher, password: password)
    for number in range(300):
        sign_up(platform, f"s{number}@example.org", "Student", PASSWORD, "192.0.2.1")
    for _ in range(100):
        with pytest.raises(RequestError, match="No account was created"):
            sign_up(platform, "s0@example.org", "Student", PASSWORD, "192.0.2.1")
    with pytest.raises(TooOften, match="in use"):
        sign_up(platform, "s1@example.org", "Student", PASSWORD, "192.0.2.1")
