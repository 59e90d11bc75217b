"""`pgdl new`."""

import shlex
from pathlib import Path

import click

from starting_kit.catalog import SAMPLE, measure_path
from tasks_data.errors import InputError, printable


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "measure", metavar="MEASURE", help="Start from this starting-kit measure.")
def new(folder: Path, measure: str | None) -> None:
    """Start a submission: a folder with a complexity.py that runs."""
    target = folder / "complexity.py"
    source = measure_path(measure) if measure is not None else SAMPLE / target.name
    if target.exists():
        raise InputError(f"{target} is already there. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes())
    click.echo(printable(f"Wrote {target}. Change it, then: pgdl run {shlex.quote(str(folder))}"))
