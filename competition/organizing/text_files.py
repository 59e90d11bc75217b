"""Reads a page or the rules from a file. `name` is how errors call the file."""

from pathlib import Path

from competition.base.errors import RequestError
from competition.specs.fields import MAX_MARKDOWN_LENGTH

# Room for the markup of an HTML page, which is converted before its length counts.
_MAX_BYTES = 2_000_000


def read_text(path: Path, name: str) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise RequestError(f"{name}: {error.strerror}.") from error
    if len(content) > _MAX_BYTES:
        raise RequestError(f"{name} is larger than {_MAX_BYTES // 10**6} MB.")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise RequestError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def require_page_length(markdown: str, name: str) -> None:
    if len(markdown) > MAX_MARKDOWN_LENGTH:
        raise RequestError(f"{name} has more than {MAX_MARKDOWN_LENGTH:,} characters.")
