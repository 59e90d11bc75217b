"""The rows of any release's tables, as JSON that means the same to SQLite and to PostgreSQL."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from competition.infrastructure.migrations import upgrade_to
from competition.tables.base import AnyText, UtcDateTime

_PART_BYTES = 2**20
_FETCH_ROWS = 200


@cache
def tables_at(revision: str) -> dict[str, sa.Table]:
    """The tables that the migrations up to `revision` create, by name.

    They are reflected from a new in-memory database, since a site's may hold unrelated tables.
    """
    schema, engine = sa.MetaData(), sa.create_engine("sqlite://", poolclass=sa.NullPool)
    sa.event.listen(schema, "column_reflect", _use_portable_type)
    with engine.begin() as connection:
        upgrade_to(connection, revision)
        schema.reflect(connection, only=lambda name, _: name != "alembic_version")
    return dict(sorted(schema.tables.items()))


def _use_portable_type(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    kind = column["type"].as_generic()
    if isinstance(kind, sa.DateTime):
        kind = UtcDateTime()
    elif isinstance(kind, sa.String):
        kind = AnyText()
    elif isinstance(kind, sa.JSON):
        kind = sa.JSON(none_as_null=True)
    column["type"] = kind


def names_of(connection: sa.Connection, tables: Iterable[sa.Table]) -> str:
    """The tables' names, quoted and joined for an SQL statement."""
    return ", ".join(map(connection.dialect.identifier_preparer.format_table, tables))


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection that sees the database as it was at its first query, and blocks no writer."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def each_row(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[sa.Row[Any]]:
    """Stream a query's rows, with few in memory at a time."""
    with connection.execute(query.execution_options(yield_per=_FETCH_ROWS)) as rows:
        yield from rows


def dump(connection: sa.Connection, table: sa.Table) -> Iterator[tuple[int, bytes]]:
    """A table as lines of JSON of about a megabyte, each with the number of its rows."""
    # As text, a JSON null differs from no value.
    columns = [sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.columns]
    head = json.dumps({"table": table.name, "columns": table.columns.keys()}).removesuffix("}")
    rows: list[str] = []
    size = 0

    def part() -> tuple[int, bytes]:
        return len(rows), f'{head}, "rows": [{", ".join(rows)}]}}\n'.encode()

    for row in each_row(connection, sa.select(*columns).order_by(*table.primary_key)):
        rows.append(json.dumps(tuple(row), default=_as_text))
        size += len(rows[-1])
        if size >= _PART_BYTES:
            yield part()
            rows, size = [], 0
    if rows:
        yield part()


def load(connection: sa.Connection, tables: dict[str, sa.Table], parts: Iterable[bytes]) -> None:
    """Replace all rows of these tables, inside `migrations.schema_transaction`."""
    with _defer_foreign_keys(connection):
        for table in tables.values():
            connection.execute(table.delete())  # A migration may have put some in.
        for part in map(json.loads, parts):
            table = tables[part["table"]]
            readers = {name: _reader_for(table.c[name]) for name in part["columns"]}
            rows = [
                {
                    name: None if value is None else read(value)
                    for (name, read), value in zip(readers.items(), row, strict=True)
                }
                for row in part["rows"]
            ]
            connection.execute(table.insert(), rows)
    if connection.dialect.name == "postgresql":
        for table in tables.values():
            _reset_id_sequence(connection, table)
        connection.exec_driver_sql(f"ANALYZE {names_of(connection, tables.values())}")


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _reader_for(column: sa.Column[Any]) -> Callable[[Any], object]:
    match column.type:
        case UtcDateTime():
            return datetime.fromisoformat
        case sa.LargeBinary():
            return base64.b64decode
        case sa.JSON():
            return lambda text: sa.JSON.NULL if text == "null" else json.loads(text)
        case _:
            return lambda value: value


@contextmanager
def _defer_foreign_keys(connection: sa.Connection) -> Iterator[None]:
    """Check foreign keys only at the end of the block. On SQLite they are off already."""
    keys: Iterable[Any] = ()
    if connection.dialect.name == "postgresql":
        keys = connection.exec_driver_sql(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) "
            "FROM pg_constraint WHERE contype = 'f' "
            "AND connamespace = quote_ident(current_schema())::regnamespace"
        ).all()
    for table, name, _ in keys:
        connection.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _reset_id_sequence(connection: sa.Connection, table: sa.Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
