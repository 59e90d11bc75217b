"""Transactions and a clock that mean the same on SQLite and on PostgreSQL.

A reader sees what was committed before each of its statements or, after `begin_snapshot`, before
the first. It blocks nobody. A writer calls `lock` on the row that its decision rests on. SQLite has
no row locks, so there a writer holds the whole database from its first statement.
"""

import sqlite3
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any, TypeVar, cast

from sqlalchemy import (
    Connection,
    Engine,
    Select,
    bindparam,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from competition.tables.base import Table, UtcDateTime

KEPT_CONNECTIONS = 5
"""How many idle connections a process keeps. It opens more whenever it needs them."""
SQLITE_TIMEOUT_SECONDS = 20
IDLE_WRITER_SECONDS = 20
"""PostgreSQL ends a writer that is idle for this long, so a frozen process keeps no lock."""

# A server that stops responding is noticed before a lease ends. TCP's default takes hours.
_LIBPQ_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
_CLOCKS = {
    "sqlite": func.strftime("%Y-%m-%d %H:%M:%f", "now", type_=UtcDateTime),
    "postgresql": func.clock_timestamp(type_=UtcDateTime),
}

_SNAPSHOT_KEY = "snapshot"
_TASKS_LOCK = 0x7067646C_7461736B

Row = TypeVar("Row", bound=Table)


class DatabaseClock(FunctionElement[datetime]):
    """`database_now` as a column, which saves a statement a round trip of its own."""

    type = UtcDateTime()
    inherit_cache = True


@compiles(DatabaseClock)
def _compile_clock(_clock: DatabaseClock, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(_CLOCKS[compiler.dialect.name], **options)


_NOW = select(DatabaseClock())


def connect(url: str, kept_connections: int = KEPT_CONNECTIONS) -> Engine:
    # A thread may hold a reader while it opens a writer, so a bounded pool could deadlock.
    create = partial(
        create_engine,
        url,
        pool_size=kept_connections,
        max_overflow=-1,
        hide_parameters=True,
    )
    if make_url(url).get_backend_name() != "sqlite":
        # Whatever the server's default: a writer must see what the lock's last holder committed.
        engine = create(
            isolation_level="READ COMMITTED", pool_pre_ping=True, connect_args=_LIBPQ_TIMEOUTS
        )
        event.listen(engine, "connect", _configure_postgresql)
        event.listen(engine, "handle_error", _translate_disconnect)
        return engine
    engine = create(connect_args={"timeout": SQLITE_TIMEOUT_SECONDS})
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def for_readers(engine: Engine) -> Engine:
    """An engine without transactions, which saves two round trips and keeps prepared statements."""
    if engine.name == "sqlite":
        return engine
    return engine.execution_options(isolation_level="AUTOCOMMIT")


def begin_snapshot(reader: Session) -> None:
    """Make the session read one snapshot, taken at its next statement. Loaded rows expire."""
    if reader.in_transaction():
        reader.commit()
    reader.expire_all()
    if reader.get_bind().dialect.name == "sqlite":
        reader.connection().exec_driver_sql("BEGIN")
    else:
        reader.connection(execution_options={"isolation_level": "REPEATABLE READ"})
    reader.info[_SNAPSHOT_KEY] = reader.get_transaction(), {}


def snapshot_values(session: Session) -> dict[object, object] | None:
    """A place for values that last as long as the session's snapshot. None if it has none."""
    transaction, values = session.info.get(_SNAPSHOT_KEY, (None, None))
    return values if transaction is session.get_transaction() else None


def close_reader(reader: Session) -> None:
    """Close with a commit, because a rollback discards the connection's prepared statements."""
    reader.expunge_all()
    with reader, suppress(SQLAlchemyError):  # The connection may have been lost.
        reader.commit()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _configure_postgresql(connection: DBAPIConnection, _record: object) -> None:
    # A large leaderboard's query would be compiled anew each time, which adds half to its time.
    connection.cursor().execute("SET jit = off")
    connection.commit()


def _translate_disconnect(context: ExceptionContext) -> OperationalError | None:
    """Turn every lost connection into `OperationalError`, so that callers catch one type."""
    if context.is_disconnect and not context.is_pre_ping:
        return OperationalError(None, None, context.original_exception)
    return None


def begin_writing(connection: Connection) -> None:
    """Start a write transaction: take SQLite's write lock, or set PostgreSQL's idle timeout."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITER_SECONDS}s'"
        )


def lock(session: Session, table: type[Row], row_id: int) -> Row:
    """Reload a row, and block other writers of it until the transaction ends."""
    return cast(Row, session.scalars(_reloading(table, key_share=True), {"id": row_id}).one())


def lock_exclusive(session: Session, table: type[Row], row_id: int) -> Row:
    """As `lock`, but it also waits for, and then blocks, callers of `lock_shared`."""
    return cast(Row, session.scalars(_reloading(table, key_share=False), {"id": row_id}).one())


def lock_shared(session: Session, table: type[Table], row_id: int) -> None:
    """Lock a row against `lock_exclusive` only. Other shared locks and `lock` still succeed."""
    session.execute(_sharing(table), {"id": row_id}).one()


@cache
def _reloading(table: type[Table], *, key_share: bool) -> Select[Table]:
    row = select(table).where(table.id == bindparam("id"))
    return row.with_for_update(key_share=key_share).execution_options(populate_existing=True)


@cache
def _sharing(table: type[Table]) -> Select[int]:
    row = select(table.id).where(table.id == bindparam("id"))
    return row.with_for_update(read=True, key_share=True)


def lock_all_tasks(session: Session) -> None:
    """Take the site-wide lock for comparing the tasks of all competitions.

    Take it after the lock on a competition's row.
    """
    if session.get_bind().dialect.name == "postgresql":
        session.execute(select(func.pg_advisory_xact_lock(_TASKS_LOCK)))


def insert_if_absent(session: Session, table: type[Table], **columns: object) -> None:
    """Add a row, unless a unique constraint shows that it is there already."""
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    session.execute(insert(table).values(**columns).on_conflict_do_nothing())


def database_now(session: Session) -> datetime:
    """The database's time, which is the one clock that all machines share."""
    return session.connection().execute(_NOW).scalar_one()
