"""`pgdl new`: writes a first complexity.py, from the sample or from a measure of the kit."""

import ast
import shlex
from pathlib import Path

import click

from pgdl.options import framework_option
from pgdl.terminal import echo
from starting_kit.catalog import measure_path, sample_path
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework, default_framework, require_installed


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--from", "measure", metavar="MEASURE", help="Start from this starting-kit measure.")
@framework_option("The default is tensorflow, unless only PyTorch is installed.")
def new(folder: Path, measure: str | None, framework: Framework | None) -> None:
    """Start a submission: a folder with a complexity.py that runs."""
    is_chosen, framework = bool(framework), framework or default_framework()
    target = folder / "complexity.py"
    path = sample_path(framework) / target.name if measure is None else measure_path(measure)
    source = path.read_text("utf-8")
    if measure is not None and (is_chosen or framework is Framework.TORCH):
        source = _with_declaration(source, framework)
    if target.exists():
        raise InputError(f"{target} is already there. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    target.write_text(source, "utf-8")
    echo(f"Wrote {target}. Change it, then: pgdl run {shlex.quote(str(folder))}")
    try:
        require_installed(framework)
    except InputError as error:  # The file can be uploaded all the same.
        click.echo(error, err=True)


def _with_declaration(source: str, framework: Framework) -> str:
    """A measure's source, with the `FRAMEWORK` line after its imports."""
    imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    lines, end = source.splitlines(keepends=True), imports[-1].end_lineno
    return "".join([*lines[:end], f'\nFRAMEWORK = "{framework}"\n', *lines[end:]])
