import socket
import sqlite3
import subprocess
from contextlib import closing
from functools import partial

import pytest
import redis

from competition import queue
from competition.infrastructure.broker import DISPATCH_TASK, QUEUE, create_celery
from competition.infrastructure.notify import WorkNotifier, notify_after_commit
from competition.infrastructure.settings import Settings
from competition.upgrade.opening import open_platform
from tests.support.servers import Redis, free_port
from tests.support.site import Site, only_on


def take_messages(platform):
    platform.notifier.flush()
    with platform.celery.connection_for_read() as connection:
        take = partial(connection.default_channel.basic_get, QUEUE, no_ack=True)
        return [message.headers["task"] for message in iter(take, None)]


def test_an_upload_notifies_the_workers(site):
    site.organize()
    site.upload(site.member("A"))
    assert take_messages(site.platform) == [DISPATCH_TASK]


@only_on("sqlite")
def test_no_writer_waits_for_a_busy_broker_and_their_messages_are_merged(platform, settings):
    with closing(sqlite3.connect(settings.data_dir / "broker.sqlite")) as broker:
        broker.execute("BEGIN EXCLUSIVE")
        for _ in range(10):
            with platform.writing() as session:
                notify_after_commit(session)
    assert take_messages(platform) in ([DISPATCH_TASK], [DISPATCH_TASK] * 2)


def test_a_transaction_that_fails_notifies_nobody(platform):
    with pytest.raises(ZeroDivisionError), platform.writing() as session:
        notify_after_commit(session)
        raise ZeroDivisionError
    assert take_messages(platform) == []


def test_a_model_that_is_handed_back_notifies_the_workers(site):
    site.organize()
    site.upload(site.member("A"))
    take_messages(site.platform)
    queue.hand_back(site.platform, site.claim())
    assert take_messages(site.platform) == [DISPATCH_TASK]


@only_on("sqlite")
def test_the_sweep_prunes_delivered_messages_and_keeps_the_rest(platform, settings):
    platform.notifier.notify()
    take_messages(platform)
    platform.notifier.notify()
    queue.sweep(platform)
    with closing(sqlite3.connect(settings.data_dir / "broker.sqlite")) as broker:
        assert broker.execute("SELECT visible FROM kombu_message").fetchall() == [(1,)]


def test_an_upload_survives_a_broker_that_is_down(tmp_path, task_files):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"amqp://127.0.0.1:{not_listening.getsockname()[1]}"
        with open_platform(Settings(data_dir=tmp_path, broker_url=url)) as platform:
            site = Site(platform, task_files)
            site.organize()
            submission = site.upload(site.member("A"))
            assert site.claim().submission_id == submission


@pytest.mark.usefixtures("redis_server")  # It skips where there is no Redis.
def test_over_tls_only_a_trusted_redis_is_given_the_password(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    sign = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=redis -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*sign.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    tls = ["--tls-port", port, "--tls-auth-clients", "no"]
    tls += ["--tls-key-file", key, "--tls-cert-file", certificate]
    with Redis(tmp_path, tls) as server, redis.Redis.from_url(server.url) as client:
        url = f"rediss://:{server.password}@127.0.0.1:{port}"
        for query, messages in (("", 0), (f"?ssl_ca_certs={certificate}", 1)):
            with create_celery(url + query) as celery:
                WorkNotifier(celery).notify()
            assert client.llen(QUEUE) == messages
