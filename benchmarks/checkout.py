"""Runs the code of this or another checkout, and prints the figures of two side by side."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import psutil

from tests.support.commands import Running, pgdl, running

THIS_CHECKOUT = Path(__file__).resolve().parent.parent
CHECKOUT = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def python_in(checkout: Path) -> list[str]:
    """The start of a command line that imports the checkout's packages, as do its children.

    It runs in that folder, so give it absolute paths. PYTHONPATH may add what only it needs.
    """
    others = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
    path = os.pathsep.join(str(Path(each).resolve()) for each in (checkout, *others))
    return ["env", f"--chdir={checkout}", f"PYTHONPATH={path}", sys.executable]


def pgdl_in(checkout: Path) -> list[str]:
    return [*python_in(checkout), "-m", "pgdl"]


def admin(checkout: Path, *arguments: object, **variables: object) -> str:
    """The output of the checkout's `pgdl admin`, which gets a password on its standard input."""
    program = pgdl_in(checkout)
    result = pgdl("admin", *arguments, program=program, stdin="never used here", **variables)
    if result.returncode:
        raise click.ClickException(result.stderr)
    return str(result.stdout.strip())


@contextmanager
def serving(checkout: Path, **variables: object) -> Iterator[tuple[Running, int]]:
    """The checkout's site, without a worker, and its port on 127.0.0.1."""
    arguments = ("serve", "--port", 0, "--no-worker")
    with running(*arguments, program=pgdl_in(checkout), **variables) as command:
        yield command, int(command.wait_for(r"http://127\.0\.0\.1:(\d+)")[1])


def cpu_seconds(command: Running) -> float:
    """That of a command and all its descendants, living or ended."""
    if command.process.poll() is not None:
        raise click.ClickException(f"The command has stopped.\n{command.output}")
    return tree_cpu_seconds(command.process.pid)


def tree_cpu_seconds(pid: int) -> float:
    """That of a child which has not been waited for, and of all its descendants."""
    top = psutil.Process(pid)
    while True:
        with suppress(psutil.NoSuchProcess):  # One that ends is then counted in its parent.
            processes = (top, *top.children(recursive=True))
            return float(sum(sum(process.cpu_times()[:4]) for process in processes))


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator is not None and denominator else None


def print_ratios(theirs: Mapping[str, float | None], ours: Mapping[str, float | None]) -> None:
    """Prints a row for each of our figures. One that is missing is a dash."""
    click.echo(f"{'':46}{'other':>12}{'this':>12}{'this/other':>12}")
    for name, value in ours.items():
        row = ((theirs.get(name), 2), (value, 2), (ratio(value, theirs.get(name)), 3))
        cells = ("-" if number is None else f"{number:,.{decimals}f}" for number, decimals in row)
        click.echo(f"{name:46}" + "".join(f"{cell:>12}" for cell in cells))
