"""`pgdl admin backup` and `pgdl admin restore`."""

import errno
import io
import logging
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import IO, TYPE_CHECKING

import click

from tasks_data.base.errors import InputError
from tasks_data.base.temporary import temporary_folder

if TYPE_CHECKING:
    from competition.backup import Contents


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--skip-lost", is_flag=True, help="Leave out files that are missing or damaged.")
def backup(file: str, skip_lost: bool) -> None:
    """Write the database and all files to a new FILE, or with - to standard output.

    The site may be running. The backup holds the hidden tasks' answers, so keep it private.
    """
    from competition.backup import back_up_site
    from competition.infrastructure.settings import Settings

    settings = Settings.load()
    _silence_interrupted_connections()
    with _new_file(file) as sink, _storage_errors_as_input_errors():
        contents = back_up_site(settings, sink, skip_lost=skip_lost)
    _report("Backed up", contents)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--check", is_flag=True, help="Only verify the backup. No site is needed.")
def restore(file: str, check: bool) -> None:
    """Fill an empty site from a backup FILE, or with - from standard input.

    Its database and its store may be of other kinds. A restore that fails can be repeated.
    """
    from competition.backup import check_backup, restore_site
    from competition.infrastructure.settings import Settings

    title = "The standard input" if file == "-" else file
    _silence_interrupted_connections()
    with click.open_file(file, "rb") as source, _storage_errors_as_input_errors():
        if source.isatty():
            raise InputError("Pipe a backup in. With docker compose exec or run, add -T.")
        if check:
            _report(f"{title} is whole:", check_backup(source, title))
            return
        _report("Restored", restore_site(Settings.load(), source, title))
    click.echo(
        "Passwords, tokens and invitations work as before. Sessions and mailed links do only if "
        "PGDL_SECRET_KEY is the old site's.",
        err=True,
    )


class _Destination:
    """Writes to an unbuffered file, and names it in errors. Temporary files can be full too."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def write(self, data: bytes) -> None:
        with _writing_to(self._name):
            while data:
                data = data[self._file.write(data) :]


@contextmanager
def _writing_to(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The backup cannot be written to {name}: {error.strerror}.") from error


@contextmanager
def _new_file(name: str) -> Iterator[_Destination]:
    """Open a private file, which gets its name only once it is complete and synced."""
    if name == "-":
        if sys.stdout.isatty():
            raise InputError("Redirect the output. With docker compose exec or run, add -T.")
        _make_private(sys.stdout.buffer)
        unbuffered = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        yield _Destination(unbuffered, "the standard output")
        return
    path = Path(name)
    if path.exists():
        raise InputError(f"{name} exists. Name a new file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path.parent} is no folder that this user can write to.")
    with ExitStack() as stack:
        with _writing_to(name):
            partial = stack.enter_context(temporary_folder(path.parent)) / path.name
            partial.touch(0o600)
            file = stack.enter_context(partial.open("wb", buffering=0))
        yield _Destination(file, name)
        with _writing_to(name):
            os.fsync(file.fileno())
            partial.rename(path)


def _make_private(sink: IO[bytes]) -> None:
    """Restrict a redirected output to its owner. The shell usually lets everyone read it."""
    with suppress(io.UnsupportedOperation):
        mode = os.fstat(sink.fileno()).st_mode
        if stat.S_ISREG(mode) and mode & 0o077:
            try:
                os.fchmod(sink.fileno(), 0o600)
            except PermissionError:
                raise InputError(
                    "Others can read the output file, which is not yours. Name a new one."
                ) from None


def _silence_interrupted_connections() -> None:
    """SQLAlchemy drops an interrupted connection, and then logs that it cannot close the cursor."""
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


@contextmanager
def _storage_errors_as_input_errors() -> Iterator[None]:
    from competition.infrastructure.platform import explain_database_errors
    from competition.infrastructure.store import StoreError

    try:
        with explain_database_errors():
            yield
    except StoreError as error:
        raise InputError(str(error)) from None
    except OSError as error:
        # The database, the store and the destination have errors of their own.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename:
            raise InputError(
                f"A temporary file cannot be written to {gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a larger disk."
            ) from error
        raise


def _report(prefix: str, contents: "Contents") -> None:
    counts = {
        "account": contents.rows["users"],
        "competition": contents.rows["competitions"],
        "submission": contents.rows["submissions"],
        "file": contents.files,
    }
    listed = ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items())
    for problem in contents.lost:
        click.echo(f"Left out: {problem}", err=True)
    click.echo(
        f"{prefix} {listed} ({contents.file_bytes / 1e6:,.1f} MB), "
        f"as of {contents.made_at:%Y-%m-%d %H:%M:%S} UTC.",
        err=True,
    )
