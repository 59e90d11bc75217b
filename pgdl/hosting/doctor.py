"""`pgdl doctor`: checks whether this machine can run a worker."""

import sys

import click

from tasks_data.base.errors import printable


@click.command()
def doctor() -> None:
    """Say what works on this machine, and how to mend the rest.

    Exits with 1 if a worker could not run here with these settings.
    """
    from worker.doctor import check_machine
    from worker.settings import WorkerSettings

    can_run_worker = True
    for finding in check_machine(WorkerSettings.load()):
        mark = click.style("ok", "green") if finding.works else click.style("no", "yellow")
        text = printable(finding.text).replace("\n", "\n" + " " * 19)
        click.echo(f"{mark}  {finding.subject:<14} {text}")
        can_run_worker &= finding.works or not finding.is_needed
    sys.exit(0 if can_run_worker else 1)
