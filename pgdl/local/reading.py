"""Reads the submission that a user names on the command line."""

from collections.abc import Collection
from zipfile import is_zipfile

from ingestion_program.contract.packing import Packing
from ingestion_program.contract.reading import read_submission
from ingestion_program.contract.submission import SubmissionFiles
from pgdl.terminal import note
from starting_kit.catalog import submission_path
from tasks_data.base.errors import listing

_MOST_LISTED = 30


def is_zip(name: str) -> bool:
    return is_zipfile(submission_path(name))


def read_named_submission(name: str, include: Collection[str]) -> SubmissionFiles:
    """Reads a folder as `pgdl submit` would pack it, or a zip as a site would read it."""
    path, packing = submission_path(name), Packing(include)
    submission = read_submission(path, packing if path.is_dir() else None)
    _list_left_out(packing)
    return submission


def list_packed(verb: str, submission: SubmissionFiles, packing: Packing) -> None:
    """Prints which files a zip will hold, and which are left out."""
    count = len(submission.bundled_files)
    bundled = f", with {count:,} files of bundled packages" if count else ""
    note(f"{verb} {listing(sorted(submission.own_files), _MOST_LISTED)}{bundled}.")
    _list_left_out(packing)


def _list_left_out(packing: Packing) -> None:
    if left_out := [f"{path} ({reason})" for path, reason in sorted(packing.left_out.items())]:
        note(f"Leaving out {listing(left_out, _MOST_LISTED)}. --include PATH adds one.")
