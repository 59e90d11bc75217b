"""`pgdl task check`: validates tasks, and prints their problems and fitness."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from ingestion_program.sandboxes.base import SANDBOX_KINDS
from pgdl.options import json_option, trust_option
from pgdl.terminal import echo
from tasks_data.runtime.frameworks import Framework


@click.command()
@click.argument("tasks", type=click.Path(path_type=Path))
@click.option("--public", is_flag=True, help="They will not be scored, so any grid will do.")
@click.option(
    "--sandbox",
    type=click.Choice(SANDBOX_KINDS),
    help="Where to load the models.  [default: PGDL_SANDBOX; else one that works for a zip]",
)
@trust_option
@json_option
def check(tasks: Path, public: bool, sandbox: str | None, trust_code: bool, as_json: bool) -> None:
    """Check tasks as the site does on upload, and say how well they can rank measures.

    TASKS is a task, a folder of tasks or a zip. Exits with 2 if the site would refuse one.
    """
    from pgdl.task.checking import check_tasks
    from pgdl.task.fitness import print_fitness, warn_of_no_secret

    reports = check_tasks(tasks, sandbox, is_scored=not public, trust_code=trust_code)
    if as_json:
        click.echo(json.dumps({"tasks": {name: asdict(r) for name, r in reports.items()}}))
    else:
        for index, (name, report) in enumerate(reports.items()):
            lines = report.problems or [f"{name}: Every file is sound, and every model loads."]
            if report.torch_obstacles and not report.problems:
                lines += [f"{name}: It is for TensorFlow only.", *report.torch_obstacles]
            if report.frameworks == [Framework.TORCH] and not report.problems:
                lines.append(f"{name}: It is for PyTorch only.")
            echo("\n" * bool(index) + "\n".join(lines))
            if report.fitness:
                print_fitness(report.fitness)
            if report.secret is False and not public:
                warn_of_no_secret(name)
    if any(report.problems for report in reports.values()):
        sys.exit(2)
