"""Writes a backup while the site keeps running.

The rows come from one snapshot. A file is stored before any row refers to it and is never deleted,
so the files listed afterwards include all that the snapshot needs. Only a waiting upload can be
deleted in between, so those are fetched first.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, Table, Text, cast, select

from competition.backup import rows
from competition.backup.archive import FILES, RECORDS, Contents, Sink, Start, Writer
from competition.base.errors import RequestError
from competition.infrastructure import database
from competition.infrastructure.migrations import require_known, revision_of
from competition.infrastructure.settings import NO_SITE, Settings
from competition.infrastructure.store import DIGEST, FileStore, LostFile
from competition.tables.base import utc_now
from tasks_data.base.temporary import temporary_folder

_SNAPSHOT_ATTEMPTS = 4
_PAUSE_SECONDS = 0.5
_DIGEST_COLUMNS = {
    "submissions": "digest",
    "task_versions": "manifest",
    "task_changes": "tasks",
    "images": "digest",
}

OnLost = Callable[[str], None]


def back_up_site(settings: Settings, sink: Sink, *, skip_lost: bool = False) -> Contents:
    """Write a backup to `sink`, without changing the site or upgrading its schema.

    A missing or damaged file is an error, unless `skip_lost` is set.
    """
    settings.require_site()
    contents = Contents(made_at=utc_now())

    def on_lost(problem: str) -> None:
        if not skip_lost:
            raise RequestError(f"{problem} Check PGDL_STORE_URL, or go on without it: --skip-lost.")
        if problem not in contents.lost:
            contents.lost.append(problem)

    def add(name: str, path: Path, digest: str | None = None) -> None:
        writer.add_file(name, path, digest)
        contents.files += 1
        contents.file_bytes += path.stat().st_size
        path.unlink()

    with ExitStack() as stack:
        engine = database.connect(settings.database_url)
        stack.callback(engine.dispose)
        store = FileStore(settings.store_url)
        scratch = stack.enter_context(temporary_folder())
        with _snapshot(engine, store, scratch, on_lost) as (connection, revision, uploads):
            tables = rows.tables_at(revision)
            for digest in _referenced_digests(connection, tables):
                if not store.has(digest):
                    on_lost(f"The stored file {digest} is missing.")
            start = Start(revision=revision, made_at=contents.made_at)
            writer = Writer(sink, start)
            contents.rows = {name: _write(connection, t, writer) for name, t in tables.items()}
        for key, path in uploads.items():
            add(key, path)
        for digest in store.digests():
            try:
                store.fetch(digest, scratch / digest)
            except LostFile as error:
                on_lost(str(error))
            else:
                add(FILES + digest, scratch / digest, digest)
        writer.finish(contents)
    return contents


@contextmanager
def _snapshot(
    engine: Engine, store: FileStore, scratch: Path, on_lost: OnLost
) -> Iterator[tuple[Connection, str, dict[str, Path]]]:
    """Yield a snapshot, its revision and copies of its uploads. Retry if an upload is gone."""
    for left in reversed(range(_SNAPSHOT_ATTEMPTS)):
        with rows.snapshot(engine) as connection:
            revision = _lock_schema(connection)
            column = rows.tables_at(revision)["task_changes"].c.upload
            uploads, problems = {}, []
            for key in connection.scalars(select(column).where(column.is_not(None))).all():
                copy = scratch / Path(key).name
                try:
                    store.fetch_upload(key, copy)
                    uploads[key] = copy
                except LostFile as error:
                    problems.append(str(error))
            if not (problems and left):
                for problem in problems:
                    on_lost(problem)
                yield connection, revision, uploads
                return
        time.sleep(_PAUSE_SECONDS)


def _lock_schema(connection: Connection) -> str:
    """Block migrations of the tables, and return their revision.

    A table that a migration rewrote after the snapshot began would look empty.
    """
    revision = revision_of(connection)
    if revision is None:
        raise RequestError(NO_SITE)
    require_known(revision)
    if connection.dialect.name == "postgresql":
        names = rows.names_of(connection, rows.tables_at(revision).values())
        connection.exec_driver_sql(f"LOCK TABLE {names} IN ACCESS SHARE MODE")
    return revision


def _referenced_digests(connection: Connection, tables: dict[str, Table]) -> Iterator[str]:
    """The digests of the files that rows refer to."""
    for table in _DIGEST_COLUMNS.keys() & tables.keys():
        column = tables[table].c[_DIGEST_COLUMNS[table]]
        for (text,) in rows.each_row(connection, select(cast(column, Text))):
            yield from DIGEST.findall(text)


def _write(connection: Connection, table: Table, writer: Writer) -> int:
    written = 0
    for count, part in rows.dump(connection, table):
        writer.add_bytes(f"{RECORDS}{table.name}/{written}.json", part)
        written += count
    return written
