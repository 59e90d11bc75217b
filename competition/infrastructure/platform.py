"""What a process opens to take part in a site: the records, the files and the doorbell."""

import fcntl
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import structlog
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from competition.base.errors import RequestError
from competition.infrastructure import broker, database
from competition.infrastructure.migrations import migrate
from competition.infrastructure.notify import WorkNotifier
from competition.infrastructure.private_folders import make_private
from competition.infrastructure.settings import Settings
from competition.infrastructure.store import FileStore


class Platform:
    """Threads may share one. A forked process opens its own."""

    def __init__(self, settings: Settings, *, upgrade: bool = True) -> None:
        """Create or upgrade whatever is missing. Safe when several processes start together.

        Without `upgrade`, older tables on a database server are refused and left as they are,
        because other hosts may be using them.
        """
        if not structlog.is_configured():  # It would write among a program's own output.
            structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))
        make_private(settings)
        self.settings = settings
        self.engine = database.connect(settings.database_url)
        self._readers = database.for_readers(self.engine)
        self.celery = broker.create_celery(settings.broker_url)
        self.notifier = WorkNotifier(self.celery)
        with _alone_in(settings.data_dir), ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.store = FileStore(settings.store_url)
            self.secret_key = _secret_key(settings)
            with naming_a_failed_database():
                migrate(self.engine, upgrade=upgrade or self.engine.name == "sqlite")
            broker.prepare(self.celery)
            on_failure.pop_all()

    def reading(self) -> Session:
        """A session to use in a `with` block. It takes no lock."""
        return Session(self._readers, expire_on_commit=False)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, committed when the block ends without an error. Never nest two."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            database.begin_writing(session.connection())
            yield session
        self.notifier.notify_if_requested(session)

    def close(self) -> None:
        self.celery.close()
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


@contextmanager
def naming_a_failed_database() -> Iterator[None]:
    """For a command, whose user needs the cause and no traceback."""
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise RequestError(f"The database cannot be used (PGDL_DATABASE_URL): {cause}") from error


@contextmanager
def _alone_in(data_dir: Path) -> Iterator[None]:
    with (data_dir / "opening.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _secret_key(settings: Settings) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.data_dir / "secret-key"
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(32))
    return path.read_text()
