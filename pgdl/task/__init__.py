"""`pgdl task`: for those who make tasks."""

import click

from pgdl.task.build import build
from pgdl.task.check import check


@click.group(commands=[build, check])
def task() -> None:
    """Build a task, or check one."""
