"""Opens a site's database, file store and broker for one process."""

import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import structlog
from filelock import FileLock
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from competition.base.errors import RequestError
from competition.infrastructure import broker, database
from competition.infrastructure.download_cache import DownloadCache
from competition.infrastructure.migrations import migrate
from competition.infrastructure.notify import WorkNotifier
from competition.infrastructure.private_folders import make_private
from competition.infrastructure.read_cache import CACHE_KEY, ReadCache
from competition.infrastructure.settings import Settings
from competition.infrastructure.store import FileStore

_TURN_SECONDS = 2


class Platform:
    """A process's connections to a site. Threads may share one. A forked process opens its own."""

    def __init__(
        self,
        settings: Settings,
        *,
        upgrade: bool = True,
        kept_connections: int = database.KEPT_CONNECTIONS,
    ) -> None:
        """Create or upgrade whatever is missing. Safe when several processes start together.

        Without `upgrade`, older tables on a database server are refused and left as they are,
        because other hosts may be using them.
        """
        if not structlog.is_configured():  # By default it logs to the program's stdout.
            structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
        make_private(settings)
        self.settings = settings
        self.engine = database.connect(settings.database_url, kept_connections)
        self._readers = database.for_readers(self.engine)
        self._writer = threading.Lock()
        self.read_cache = ReadCache()
        self.celery = broker.create_celery(settings.broker_url)
        self.notifier = WorkNotifier(self.celery)
        opening_lock = FileLock(settings.data_dir / "opening.lock", mode=0o600)
        with opening_lock, ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.store = FileStore(settings.store_url)
            self.download_cache = DownloadCache(self.store, settings.data_dir / "downloads")
            self.secret_key = _load_secret_key(settings)
            with explain_database_errors():
                migrate(self.engine, upgrade=upgrade or self.engine.name == "sqlite")
            broker.prepare(self.celery)
            on_failure.pop_all()

    def reading(self) -> Session:
        """A session for reads, to use in a `with` block. It takes no lock."""
        return Session(self._readers, expire_on_commit=False, info={CACHE_KEY: self.read_cache})

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, committed when the block ends without an error. Never nest two."""
        session = Session(self.engine, expire_on_commit=False)
        with self._turn_to_write(), session, session.begin():
            database.begin_writing(session.connection())
            yield session
        self.notifier.notify_if_requested(session)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Queue this process's writers for SQLite, which has them poll for its lock in no order.

        After a long wait, a writer leaves the queue, so that SQLite's own timeout applies.
        """
        with ExitStack() as turn:
            if self.engine.name == "sqlite" and self._writer.acquire(timeout=_TURN_SECONDS):
                turn.callback(self._writer.release)
            yield

    def close(self) -> None:
        self.notifier.flush()
        self.celery.close()
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


@contextmanager
def explain_database_errors() -> Iterator[None]:
    """Turn a database error into a `RequestError`, so that a command prints only its cause."""
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise RequestError(f"The database cannot be used (PGDL_DATABASE_URL): {cause}") from error


def _load_secret_key(settings: Settings) -> str:
    """The configured key, or else the one in the data directory, which is made on first use."""
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.data_dir / "secret-key"
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(32))
    return path.read_text()
