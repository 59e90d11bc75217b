"""The history of the tables. Every process brings the database up to date as it starts."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, Engine, func, select

from competition.database import begin_writing

_ADVISORY_LOCK = int.from_bytes(b"pgdl")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    """Upgrade in one transaction, while any other process that tries the same waits."""
    with engine.connect() as connection:
        connection.detach()  # Its settings must not return to the pool.
        if connection.dialect.name == "sqlite":
            # SQLite alters a table by replacing it, which would set off its cascades.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        begin_writing(connection)
        command.upgrade(alembic_config(connection), "head")
        connection.commit()
