"""Validates names and reasons that other people will read, and formats times."""

from datetime import UTC, datetime

from competition.base.errors import RequestError
from tasks_data.base.names import MAX_NAME_LENGTH, name_problem, tidy_name

MAX_REASON_LENGTH = 500


def clean_name(text: str, what: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Tidy the spaces, and require one line of visible text. `what` starts the error message."""
    name = tidy_name(text)
    if problem := name_problem(name, max_length):
        raise RequestError(f"{what} {problem}")
    return name


def derive_name(text: str) -> str | None:
    """Make a valid name from other text, such as a filename. None if nothing would be visible."""
    start = tidy_name(text)[:MAX_NAME_LENGTH].rstrip()
    name = "".join("\ufffd" if name_problem(f"a{each}") else each for each in start)
    return None if name_problem(name) else name


def clean_reason(text: str) -> str:
    return clean_name(text, "The reason", MAX_REASON_LENGTH)


def format_utc(instant: datetime) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d at %H:%M:%S} UTC"
