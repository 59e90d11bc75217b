"""Drafts the next migration. Its arguments are the revision and a title: 0008 "Add a column"."""

import sys

from alembic import command
from sqlalchemy import create_engine

from competition.infrastructure.migrations import alembic_config

number, message = sys.argv[1:]
with create_engine("sqlite://").begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    command.revision(config, message, autogenerate=True, rev_id=number)
