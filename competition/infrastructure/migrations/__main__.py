"""Drafts the next migration from the tables' definitions."""

from argparse import ArgumentParser

from alembic import command
from sqlalchemy import create_engine

from competition.infrastructure.migrations import alembic_config

parser = ArgumentParser("python -m competition.infrastructure.migrations", description=__doc__)
parser.add_argument("revision", help="the next number, with four digits")
parser.add_argument("title", help='such as "Add a column"')
arguments = parser.parse_args()
with create_engine("sqlite://").begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    command.revision(config, arguments.title, autogenerate=True, rev_id=arguments.revision)
