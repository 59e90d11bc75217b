"""What all tables share: how Python's types are stored, and how constraints are named."""

import enum
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    Enum,
    MetaData,
    SQLColumnExpression,
    Text,
    TypeDecorator,
    bindparam,
    literal_column,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from tasks_data.runtime.frameworks import Framework


class UtcDateTime(TypeDecorator[datetime]):
    """A datetime with a time zone. It is stored in UTC, because SQLite stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value and not value.tzinfo:
            raise ValueError(f"{value} has no time zone")
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class AnyText(TypeDecorator[str]):
    """Untrusted text, with the characters that a database would reject replaced.

    PostgreSQL rejects a NUL, and both databases reject a lone surrogate.
    """

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "\ufffd")


class FrameworkList(TypeDecorator[tuple[Framework, ...]]):
    """Frameworks as comma-separated text in a fixed order, so both databases can group by it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Collection[Framework] | None, dialect: Dialect) -> str:
        return ",".join(framework for framework in Framework if framework in (value or ()))

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[Framework, ...]:
        return tuple(Framework(name) for name in (value or "").split(",") if name)


class Table(DeclarativeBase):
    """The base class of all tables. Each has an integer `id`."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
        enum.StrEnum: Enum(
            enum.StrEnum,
            native_enum=False,
            length=32,
            values_callable=lambda members: [member.value for member in members],
        ),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


def among(column: SQLColumnExpression[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """`IN` for any number of ids. They are written out, as a statement's parameters are limited."""
    return column.in_(bindparam(None, list(ids), expanding=True, literal_execute=True))


def inline(value: enum.StrEnum | int) -> ColumnElement[Any]:
    """A constant in a statement's text. As a parameter, PostgreSQL may plan it anew every time."""
    return literal_column(f"'{value}'" if isinstance(value, str) else str(int(value)))


def utc_now() -> datetime:
    return datetime.now(UTC)
