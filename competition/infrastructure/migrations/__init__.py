"""Runs the schema migrations, and checks that a database's schema matches this release."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select

from competition.base.errors import RequestError
from competition.infrastructure.change_triggers import drop_triggers, install_triggers
from competition.infrastructure.database import begin_writing

_ADVISORY_LOCK = int.from_bytes(b"pgdl")
_FOLDER = Path(__file__).parent


class SchemaMismatch(RequestError):
    """The database's tables are those of another release."""


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


@cache
def revisions() -> tuple[str, ...]:
    """The schema revisions that this release knows, the oldest first."""
    return tuple(script.revision for script in ScriptDirectory(_FOLDER).walk_revisions())[::-1]


def revision_of(connection: Connection) -> str | None:
    """The database's schema revision, or None if it has no tables yet."""
    return MigrationContext.configure(connection).get_current_revision()


def require_known(revision: str, holder: str = "The database") -> None:
    """Raise if the revision is from a newer release. `holder` starts the error message."""
    if revision not in revisions():
        raise SchemaMismatch(
            f"{holder} is from a newer release: it has schema {revision}, and this release "
            f"knows them up to {revisions()[-1]}. Upgrade pgdl on this host."
        )


def require_current(connection: Connection) -> None:
    """Raise unless the database has this release's latest revision."""
    revision = revision_of(connection)
    if revision != revisions()[-1]:
        if revision:
            require_known(revision)
        raise SchemaMismatch(
            f"The database is from an older release: it has schema {revision}, and this release "
            f"needs {revisions()[-1]}. Upgrade the site first, with `pgdl admin migrate`, or run "
            "the site's release on this host."
        )


def migrate(engine: Engine, *, upgrade: bool = True) -> None:
    """Create the tables, or `upgrade` older ones, while any other process that tries waits."""
    with schema_transaction(engine) as connection:
        revision = revision_of(connection)
        if revision is None or (upgrade and revision in revisions()[:-1]):
            upgrade_to(connection, "head")
        require_current(connection)
        if upgrade:  # A release may change the triggers and not the tables.
            install_triggers(connection)


def upgrade_to(connection: Connection, revision: str) -> None:
    """Migrate to a revision. Only "head" gets the triggers, which are made for today's tables."""
    drop_triggers(connection)
    command.upgrade(alembic_config(connection), revision)
    if revision == "head":
        install_triggers(connection)


@contextmanager
def schema_transaction(engine: Engine) -> Iterator[Connection]:
    """A transaction that may change the schema. Only one runs at a time, across all hosts."""
    with engine.connect() as connection:
        connection.detach()  # Its settings must not return to the pool.
        if connection.dialect.name == "sqlite":
            # SQLite alters a table by replacing it, which would set off its cascades.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        begin_writing(connection)
        yield connection
        connection.commit()
