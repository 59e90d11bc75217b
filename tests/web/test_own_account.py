"""A person changes their name, address and mail, and deletes their account."""

import re
from datetime import timedelta

from competition.accounts.users import create_user, find_user
from competition.organizing import pages
from competition.queue.heartbeats import record_heartbeat
from competition.specs.competition import Text
from competition.tables.base import utc_now
from tests.support.mail import SITE, link_in
from tests.support.site import slots_of
from tests.support.visitor import PASSWORD, Visitor


def test_a_new_address_counts_once_its_link_is_opened_by_the_same_account(site, post, app):
    user = site.user("a")
    person, thief = Visitor(app, user, utc_now()), Visitor(app, site.user("thief"))
    person.send("/account/name", full_name="New Name"), person.send("/account/mail", results="on")
    left_open = Visitor(app, user, utc_now() - timedelta(hours=1))
    assert left_open.send("/account/address", email="thief@example.org").status_code == 403
    person.send("/account/address", email="B@example.org")
    (message,) = post.collect()
    assert (message["To"], "a@example.org" in person.read("/account")) == ("b@example.org", True)
    assert thief.send(link_in(message)).status_code == 400
    assert person.send(link_in(message)).status_code == 303
    assert site.read(find_user, "b@example.org").name == "New Name"
    assert re.findall(r'name="(\w+)" checked', person.read("/account")) == ["results"]
    assert post.subjects() == ["a: Your address has changed"]
    assert person.send(link_in(message)).status_code == 400


def test_without_mail_a_new_address_is_unconfirmed(site, app, client_of):
    client = client_of(create_user(site.platform, "a@example.org", "A", PASSWORD))
    site.user("b")
    taken = client.put("/api/v1/me/email", json={"email": "b@example.org", "password": PASSWORD})
    assert (taken.status_code, "cannot be used" in taken.text) == (400, True)
    changed = client.put("/api/v1/me/email", json={"email": "c@example.org", "password": PASSWORD})
    assert changed.json == {"is_changed": True}
    assert not site.read(find_user, "c@example.org").is_confirmed


def test_without_a_sandbox_confirming_an_address_earns_no_trust(site, post, app):
    user = create_user(site.platform, "a@example.org", "A", PASSWORD, is_confirmed=False)
    record_heartbeat(site.platform, "worker-1", "none", slots_of(1))
    person = Visitor(app, user)
    person.send("/account/address", email=user.email, current=PASSWORD)
    assert person.send(link_in(*post.collect())).status_code == 303
    assert not site.read(find_user, user.email).is_confirmed


def test_one_click_unsubscribes_with_no_session_and_opening_the_link_does_not(site, post, app):
    def announced():
        site.act(pages.announce, Text(title="News", markdown="Hello"))
        return post.collect()

    site.organize(), site.member("A")
    (message,) = announced()
    path = re.search(rf"List-Unsubscribe: <{SITE}(\S+)>\r\n", message.raw.decode())[1]
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert path in message.get_content()
    client = app.test_client()
    assert client.get(link_in(message)).status_code == client.get(path).status_code == 200
    assert client.post(path[:-2]).status_code == 404
    assert len(announced()) == 1
    for _ in range(2):
        assert client.post(path, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    assert announced() == []


def test_the_api_deletes_an_account_by_its_password(site, app, client_of):
    user = create_user(site.platform, "a@example.org", "A", PASSWORD)
    client, person = client_of(user), Visitor(app, user)
    assert client.delete("/api/v1/me", json={"password": "\ud800"}).status_code == 400
    assert (
        client_of(site.user("no-password")).delete("/api/v1/me", json={"password": ""}).status_code
        == 403
    )
    assert client.delete("/api/v1/me", json={"password": PASSWORD}).status_code == 204
    assert client.get("/api/v1/me").status_code == 401
    assert person.client.get("/account").location.startswith("/login")
