"""Alembic runs this, on the connection that `alembic_config` was given."""

from typing import Literal

from alembic import context
from sqlalchemy import Enum, TypeDecorator

from competition.tables import Table


def _render_plain_type(_kind: str, item: object, _context: object) -> str | Literal[False]:
    """Write only SQLAlchemy's own types into a migration, since ours may change later."""
    if isinstance(item, TypeDecorator):
        return f"sa.{item.impl!r}"
    if isinstance(item, Enum):
        return f"sa.String({item.length})"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    render_item=_render_plain_type,
)
context.run_migrations()
