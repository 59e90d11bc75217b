"""`pgdl task`: the commands that build, import and check tasks."""

import click

from pgdl.task.build import build
from pgdl.task.check import check
from pgdl.task.importing import import_


@click.group(commands=[build, check, import_])
def task() -> None:
    """Build, import or check a task."""
