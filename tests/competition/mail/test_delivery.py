"""Mail outlasts a dead server, and is sent once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from competition.mail.delivery import count_waiting_mail, deliver_mail, discard_notices
from competition.mail.service import run_mail_service
from competition.organizing import pages
from competition.specs.competition import Text
from competition.tables.base import utc_now
from tests.support.commands import eventually


def announce_to(site, letters):
    site.organize()
    for letter in letters:
        site.member(letter)
    site.act(pages.announce, Text(title="News", markdown="Hello"))


def test_a_dead_server_loses_no_mail(site, post):
    post.server.stop()
    announce_to(site, "AB")
    for hours in range(6):
        assert post.collect(hours=hours) == []
    assert site.read(count_waiting_mail) == 2
    post.server.start()
    assert post.subjects(hours=6) == ["a: News", "b: News"]
    assert post.subjects(hours=7) == []


def test_only_a_mailbox_that_does_not_exist_is_given_up(site, post):
    post.server.refusals = {
        "a@example.org": "550 5.1.1 No such user",
        "b@example.org": "450 4.2.0 Try later",
        "c@example.org": "550 5.7.1 Relaying denied",
    }
    announce_to(site, "ABCD")
    assert [subject for _ in range(3) for subject in post.subjects()] == ["d: News"]
    post.server.refusals = {}
    assert post.subjects(minutes=1) == ["b: News", "c: News"]


def test_several_senders_send_each_mail_once(site, post):
    announce_to(site, "ABCDEF")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: deliver_mail(site.platform, utc_now()), range(4)))
    assert post.subjects() == [f"{each}: News" for each in "abcdef"]


def test_old_notices_go_with_their_mail(site, post):
    post.server.stop()
    announce_to(site, "A"), post.collect()
    discard_notices(site.platform, utc_now() - timedelta(minutes=1))
    assert site.read(count_waiting_mail) == 1
    discard_notices(site.platform, utc_now())
    assert site.read(count_waiting_mail) == 0


def test_the_service_sends_what_is_added_while_it_runs(site, post):
    stopping = threading.Event()
    service = threading.Thread(target=run_mail_service, args=(site.platform, stopping))
    service.start()
    try:
        announce_to(site, "A")
        eventually(lambda: post.server.messages, 30)
    finally:
        stopping.set()
        service.join()
