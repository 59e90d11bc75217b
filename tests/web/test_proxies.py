"""Settings that do not fit the proxies give neither shared rate limits nor insecure cookies."""

import pytest

from competition.accounts.users import create_user
from competition.infrastructure.settings import Settings
from tests.support.visitor import PASSWORD, Visitor
from web.app import create_app

PUBLIC = {"Host": "pgdl.example.org"}


def forwarded(addresses):
    return {"X-Forwarded-For": addresses}


@pytest.fixture
def visitor_behind(platform):
    apps = []

    def visitor_behind(proxies):
        data_dir = platform.settings.data_dir
        apps.append(create_app(Settings(data_dir=data_dir, trusted_proxies=proxies)))
        apps[-1].config["WTF_CSRF_ENABLED"] = False
        return Visitor(apps[-1])

    yield visitor_behind
    for app in apps:
        app.extensions["platform"].close()


@pytest.mark.parametrize(
    ("proxies", "wrong", "right"),
    [
        (None, [forwarded("192.0.2.1"), {"X-Forwarded-Proto": "https"}], [{}, PUBLIC]),
        (0, [], [forwarded("192.0.2.1")]),
        (
            1,
            [forwarded("192.0.2.1, 10.0.0.2"), PUBLIC, {"Origin": "https://localhost"}],
            [forwarded("192.0.2.1"), forwarded("10.0.0.2"), forwarded("10.0.0.2, 192.0.2.1"), {}],
        ),
        (2, [forwarded("192.0.2.1")], [forwarded("192.0.2.1, 10.0.0.2")]),
    ],
)
def test_a_count_that_does_not_fit_stops_signing_in_and_is_named(
    visitor_behind, proxies, wrong, right
):
    client = visitor_behind(proxies).client
    for headers in wrong:
        assert client.get("/login", headers=headers).status_code == 200
        for path in ("/login", "/register", "/mail-link", "/account/password"):
            refused = client.post(path, headers=headers)
            assert (refused.status_code, "PGDL_TRUSTED_PROXIES" in refused.text) == (503, True)
    for headers in right:
        assert client.post("/login", headers=headers).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("headers", "is_secure"),
    [
        ({}, False),
        ({"Referer": "https://elsewhere.example.org/"}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Origin": "https://pgdl.example.org"}, True),
    ],
)
def test_a_session_that_began_over_https_keeps_to_it(platform, visitor_behind, headers, is_secure):
    create_user(platform, "a@example.org", "Participant", PASSWORD)
    client = visitor_behind(1).client
    form = {"email": "a@example.org", "password": PASSWORD}
    signed_in = client.post("/login", data=form, headers=headers | forwarded("192.0.2.1"))
    later = client.get("/account")  # It gives the session a token, and tells nothing of HTTPS.
    assert (signed_in.status_code, later.status_code) == (302, 200)
    for response in (signed_in, later):
        assert ("Secure" in response.headers["Set-Cookie"]) == is_secure
