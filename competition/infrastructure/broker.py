"""The Celery app that the site and the workers share.

There is one message, which tells a slot to look for work. It has no arguments, because the database
says what is due. So it may be lost or delivered twice.
"""

from ssl import CERT_REQUIRED

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import NullPool, create_engine, text

DISPATCH_TASK = "pgdl.turn"
QUEUE = "pgdl"

_SQL_PREFIX = "sqla+"
_SQL_POLLING_SECONDS = 0.2
_REDIS_TIMEOUT_SECONDS = 3


def create_celery(broker_url: str) -> Celery:
    app = Celery("pgdl", set_as_current=False)
    app.conf.update(
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        # It affects none of our tasks, but unless it is set Celery warns at each lost connection.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    if broker_url.startswith(_SQL_PREFIX):
        # As a transport option this would reach `create_engine`, which refuses it.
        sql_transport.Transport.polling_interval = _SQL_POLLING_SECONDS
        # Kombu keeps its engine for the life of the process; a pool would cross a fork.
        app.conf.broker_transport_options = {"poolclass": NullPool}
    elif broker_url.startswith("redis"):
        # A process ends only once its message is sent, so an unresponsive Redis must time out soon.
        app.conf.broker_transport_options = dict.fromkeys(
            ("socket_connect_timeout", "socket_timeout"), _REDIS_TIMEOUT_SECONDS
        )
    if broker_url.startswith("rediss:"):
        # Unless it is given an option, kombu accepts any certificate. The URL's own options win.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": CERT_REQUIRED}
    return app


def prepare(app: Celery) -> None:
    """Create the SQL transport's tables and queue, so that its first users do not race to."""
    if app.conf.broker_write_url.startswith(_SQL_PREFIX):
        with app.connection_for_write() as connection:
            channel = connection.default_channel
            channel.queue_declare(QUEUE)
            channel.session.close()


def prune(app: Celery) -> None:
    """Delete delivered messages, which the SQL transport only hides."""
    url = app.conf.broker_write_url
    if url.startswith(_SQL_PREFIX):
        with create_engine(url.removeprefix(_SQL_PREFIX), poolclass=NullPool).begin() as connection:
            connection.execute(text("DELETE FROM kombu_message WHERE NOT visible"))
