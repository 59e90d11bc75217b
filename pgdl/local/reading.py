"""Reads the submission that a user names on the command line."""

from collections.abc import Collection
from zipfile import is_zipfile

import click

from ingestion_program.contract.packing import Packing
from ingestion_program.contract.submission import SubmissionFiles, read_submission
from starting_kit.catalog import submission_path
from tasks_data.base.errors import listing, printable

_MOST_LISTED = 30


def is_zip(name: str) -> bool:
    return is_zipfile(submission_path(name))


def read_named_submission(name: str, include: Collection[str]) -> SubmissionFiles:
    """Reads a folder as `pgdl submit` would pack it, or a zip as a site would read it."""
    path, packing = submission_path(name), Packing(include)
    submission = read_submission(path, packing if path.is_dir() else None)
    _list_left_out(packing)
    return submission


def list_upload(name: str, include: Collection[str]) -> None:
    """Prints which files an upload will hold, and which are left out."""
    packing = Packing(include)
    files = sorted(read_submission(submission_path(name), packing).files)
    click.echo(printable(f"Sending {listing(files, _MOST_LISTED)}."), err=True)
    _list_left_out(packing)


def _list_left_out(packing: Packing) -> None:
    if left_out := [f"{path} ({reason})" for path, reason in sorted(packing.left_out.items())]:
        text = f"Leaving out {listing(left_out, _MOST_LISTED)}. --include PATH adds one."
        click.echo(printable(text), err=True)
