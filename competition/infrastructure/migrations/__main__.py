"""`python -m competition.infrastructure.migrations 0002 "Add announcements"` drafts the next migration."""

import sys

from alembic import command
from sqlalchemy import create_engine

from competition.infrastructure.migrations import alembic_config

number, message = sys.argv[1:]
with create_engine("sqlite://").begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    command.revision(config, message, autogenerate=True, rev_id=number)
