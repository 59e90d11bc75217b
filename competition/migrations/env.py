"""Alembic runs this, on the connection that `alembic_config` was given."""

from alembic import context

from competition.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
)
context.run_migrations()
