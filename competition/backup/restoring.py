"""Restores a backup into an empty site.

Files are copied first, which does no harm if the rest fails. The rows follow in one transaction,
once the whole backup is verified. So a failed restore leaves the site empty, and can be repeated.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from sqlalchemy import Connection, Engine, exists, select
from sqlalchemy.exc import OperationalError

from competition.backup import rows
from competition.backup.archive import FILES, RECORDS, Contents, Reader
from competition.base.errors import Conflict
from competition.infrastructure import database
from competition.infrastructure.migrations import (
    require_known,
    revision_of,
    schema_transaction,
    upgrade_to,
)
from competition.infrastructure.private_folders import make_private
from competition.infrastructure.settings import Settings
from competition.infrastructure.store import UPLOAD_KEY, FileStore
from competition.upgrade.stored_data import upgrade_stored_data
from tasks_data.base.temporary import temporary_folder

# A site is empty if these tables are: every row worth keeping depends on one of them.
_ROOT_TABLES = ("users", "competitions")
_ATTEMPTS = 5
_DEADLOCK = "40P01"


def check_backup(source: IO[bytes], title: str) -> Contents:
    """Read a backup to its end, and raise unless this release could restore it."""
    with _open_backup(source, title) as backup:
        for _ in backup:
            pass
    return backup.contents


def restore_site(settings: Settings, source: IO[bytes], title: str) -> Contents:
    """Restore into an empty site, which may be running. `title` names the backup in messages."""
    with _open_backup(source, title) as backup, TemporaryFile() as parts, ExitStack() as stack:
        make_private(settings)
        engine = database.connect(settings.database_url)
        stack.callback(engine.dispose)
        with engine.connect() as connection:
            _require_empty(connection)
        store = FileStore(settings.store_url)
        for name, path in backup:
            if name.startswith(RECORDS):
                parts.write(path.read_bytes())
            elif name.startswith(FILES):
                store.restore_file(path)
            elif UPLOAD_KEY.fullmatch(name):
                store.restore_upload(name, path)
            else:
                raise backup.damaged(f"{name} does not belong in it")
        _restore_database(engine, backup.start.revision, parts)
        upgrade_stored_data(engine, store)
    return backup.contents


@contextmanager
def _open_backup(source: IO[bytes], title: str) -> Iterator[Reader]:
    with temporary_folder() as scratch:
        backup = Reader(source, title, Path(scratch, "member"))
        require_known(backup.start.revision, title)
        yield backup


def _require_empty(connection: Connection) -> None:
    if revision := revision_of(connection):
        require_known(revision)
        tables = rows.tables_at(revision)
        if any(
            connection.scalar(select(exists().select_from(tables[name]))) for name in _ROOT_TABLES
        ):
            raise Conflict(
                "This site has accounts or competitions, and a backup is restored only into an "
                "empty one. Name a new PGDL_DATA_DIR, or a new database."
            )


def _restore_database(engine: Engine, revision: str, parts: IO[bytes]) -> None:
    """Create the tables at the backup's revision, load the rows, and migrate to this release."""
    tables = rows.tables_at(revision)
    for left in reversed(range(_ATTEMPTS)):
        parts.seek(0)
        try:
            with schema_transaction(engine) as connection:
                _drop_empty_tables(connection)
                upgrade_to(connection, revision)
                rows.load(connection, tables, parts)
                upgrade_to(connection, "head")
            return
        except OperationalError as error:  # An idle worker's sweep may have caused a deadlock.
            if not left or getattr(error.orig, "sqlstate", None) != _DEADLOCK:
                raise


def _drop_empty_tables(connection: Connection) -> None:
    if revision := revision_of(connection):
        tables = rows.tables_at(revision).values()
        groups = [[table] for table in tables]
        if connection.dialect.name == "postgresql":
            groups = [list(tables)]
            connection.exec_driver_sql(f"LOCK TABLE {rows.names_of(connection, tables)}")
        _require_empty(connection)  # Somebody may have signed up while the files were copied.
        for group in groups:
            connection.exec_driver_sql(f"DROP TABLE {rows.names_of(connection, group)}")
        connection.exec_driver_sql("DELETE FROM alembic_version")
