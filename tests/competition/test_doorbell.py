import socket
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from competition import queue
from competition.broker import QUEUE, TURN
from competition.doorbell import ring_after_commit
from competition.platform import Platform
from competition.settings import Settings
from tests.support.site import Site, only_on


def take_messages(platform):
    with platform.celery.connection_for_read() as connection:
        take = partial(connection.default_channel.basic_get, QUEUE, no_ack=True)
        return [message.headers["task"] for message in iter(take, None)]


def test_an_upload_offers_a_turn(site):
    site.organize()
    site.upload(site.member("A"))
    assert take_messages(site.platform) == [TURN]


def test_a_transaction_that_fails_rings_nothing(platform):
    with pytest.raises(ZeroDivisionError), platform.writing() as session:
        ring_after_commit(session)
        raise ZeroDivisionError
    assert take_messages(platform) == []


def test_the_sweep_rings_for_idle_slots_only_while_work_waits(site):
    site.organize()
    assert queue.sweep(site.platform, idle_slots=3) == 0
    site.upload(site.member("A"))
    take_messages(site.platform)
    assert queue.sweep(site.platform, idle_slots=3) == 8
    assert take_messages(site.platform) == [TURN] * 3


@only_on("sqlite")
def test_the_sweep_prunes_delivered_messages_and_keeps_the_rest(platform, settings):
    platform.doorbell.ring(2)
    take_messages(platform)
    platform.doorbell.ring()
    queue.sweep(platform)
    with closing(sqlite3.connect(settings.data_dir / "broker.sqlite")) as broker:
        assert broker.execute("SELECT visible FROM kombu_message").fetchall() == [(1,)]


def test_an_upload_survives_a_broker_that_is_down(tmp_path, task_files):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"amqp://127.0.0.1:{deaf.getsockname()[1]}"
        with Platform(Settings(data_dir=tmp_path, broker_url=url)) as platform:
            site = Site(platform, task_files)
            site.organize()
            submission = site.upload(site.member("A"))
            assert site.claim().submission_id == submission
