"""`pgdl download`."""

import shlex
from pathlib import Path

import click

from pgdl.remote.commands import competition_option
from pgdl.terminal import echo
from tasks_data.base.errors import InputError


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="tasks",
    show_default=True,
    metavar="DIR",
    help="Gets a folder for each task.",
)
@competition_option
def download(out: Path, competition: str | None) -> None:
    """Download a competition's tasks, ready for pgdl run.

    These are the public and the released tasks, or all for an organizer. Run it again to resume, or
    to get what has changed since.
    """
    from pgdl.login import connect
    from pgdl.remote.connection import choose_competition
    from pgdl.remote.task_folders import folder_names, update_task

    with connect() as client:
        slug = choose_competition(client, competition).slug
        tasks = client.tasks(slug)
        if not tasks:
            raise InputError(f"{slug} has no task to download: all are hidden.")
        for name, task in folder_names(tasks).items():
            if not task.version:
                echo(f"{task.name} is still being prepared. Try again later.")
            elif update_task(client, slug, task.id, out / name):
                echo(f"Downloaded {out / name}.")
            else:
                echo(f"{out / name} is up to date.")
    if any(task.version for task in tasks):
        echo(f"Try a measure with: pgdl run complexity.py {shlex.quote(str(out))}")
    if any(task.has_code for task in tasks):
        echo("A task that has code of its own needs a sandbox on your machine, or --trust-code.")
