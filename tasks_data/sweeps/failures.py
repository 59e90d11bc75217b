"""Runs that diverged or left no result, which are left out only on request."""

from collections.abc import Iterator, Mapping, Sequence

from tasks_data.base.errors import InputError, first_lines, listing
from tasks_data.sweeps.cells import is_blank
from tasks_data.sweeps.rows import Row

_MAX_LISTED = 10


def lacking_results(rows: Mapping[str, Row], results: Sequence[str]) -> dict[str, str]:
    """Why each failed row failed, by location: it is blank or NaN in a column of `results`."""
    blank = {at: [c for c in results if is_blank(row[c])] for at, row in rows.items()}
    return {at: f"it has no value for {listing(found)}" for at, found in blank.items() if found}


def require_skippable(failures: Mapping[str, str], runs: int, skip_failed: bool) -> None:
    """Raises InputError if any of the runs failed, unless they may be skipped and one is left."""
    if failures and (not skip_failed or len(failures) == runs):
        lines = [f"{at}: {reason}." for at, reason in failures.items()]
        remedy = (
            "No run is left."
            if len(failures) == runs
            else "To leave out failed runs, pass --skip-failed, or skip_failed=True in Python."
        )
        raise InputError("\n".join([*first_lines(lines, _MAX_LISTED), remedy]))


def failure_lines(failures: Mapping[str, str]) -> Iterator[str]:
    return (f"Left out {at}: {reason}." for at, reason in failures.items())
