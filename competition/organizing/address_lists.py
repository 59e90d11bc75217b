"""Reads the e-mail addresses in a list: typed, copied from a mail program, or a spreadsheet."""

import io
import re
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from competition.base.email_addresses import mailable_email
from competition.base.errors import RequestError
from tasks_data.base.errors import as_input_error, printable
from tasks_data.readers.archives import open_zip

MAX_ADDRESSES = 2000
MAX_LIST_BYTES = 2**20

_MAX_WORKBOOK_BYTES = 10 * 2**20
_SEPARATORS = re.compile(r"[\s,;:|<>()\[\]\"\u201c-\u201e\xab\xbb\uff0c\uff1b\u3001\u200b\ufeff]+")
_AROUND_AN_ADDRESS = ".'\u2018\u2019*`"


@dataclass(frozen=True)
class AddressList:
    """The distinct addresses in their order. `headings` are the lines above the first of them."""

    emails: list[str]
    headings: list[str]


def read_address_file(content: bytes, filename: str) -> AddressList:
    if len(content) > MAX_LIST_BYTES:
        raise RequestError(f"{filename} is larger than {MAX_LIST_BYTES // 2**20} MB.")
    if content.startswith(b"PK\x03\x04"):
        return _read_lines(_workbook_lines(content, filename))
    if b"\0" in content:
        raise RequestError(f"{filename} is not UTF-8 text. Save it as CSV UTF-8 or .xlsx.")
    # The names beside the addresses are not read, so their encoding does not matter.
    return read_addresses(content.decode(errors="replace"))


def read_addresses(text: str) -> AddressList:
    """Every word with an @ is an address. Below the first, each line must have one."""
    return _read_lines(text.splitlines())


def _read_lines(lines: Iterable[str]) -> AddressList:
    emails: dict[str, None] = {}
    headings: list[str] = []
    for number, line in enumerate(lines, 1):
        words = [word.strip(_AROUND_AN_ADDRESS) for word in _SEPARATORS.split(line) if word]
        found = set()
        for word in dict.fromkeys(word for word in words if "@" in word):
            found.add(email := _parse(word, number))
            emails[email] = None
            if len(emails) > MAX_ADDRESSES:
                raise RequestError(f"A list may have up to {MAX_ADDRESSES:,} addresses.")
        if headings and len(found) > 1:
            raise RequestError(
                f"Line {number} has several addresses, under a heading. "
                "Keep only the column of those who are invited."
            )
        if words and not found:
            if emails:
                raise RequestError(f"Line {number} has no e-mail address: {line.strip()[:80]!r}.")
            headings.append(printable(line.strip().lstrip("\ufeff")[:80]))
    if not emails:
        raise RequestError("The list has no e-mail address.")
    return AddressList(list(emails), headings)


def _parse(word: str, line: int) -> str:
    if "\N{REPLACEMENT CHARACTER}" in word:
        raise RequestError(f"Line {line}: an address is not UTF-8 text. Save the list as UTF-8.")
    try:
        return mailable_email(word[:300])
    except RequestError as error:
        raise RequestError(f"Line {line}: {error}") from None


def _workbook_lines(content: bytes, filename: str) -> list[str]:
    """The rows of the one sheet that has addresses."""
    import openpyxl

    with open_zip(io.BytesIO(content), filename) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_BYTES:
            raise RequestError(f"{filename} is too large. Copy the addresses into a new sheet.")
    sheets = {}
    with (
        as_input_error(f"{filename} is no .xlsx workbook"),
        warnings.catch_warnings(action="ignore"),
    ):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record them wrongly.
                lines = [" ".join(map(str, filter(None, row))) for row in sheet.values]
                if any("@" in line for line in lines):
                    sheets[sheet.title] = lines
    if len(sheets) > 1:
        raise RequestError(f"{filename} has addresses on {len(sheets)} sheets. Keep one.")
    return next(iter(sheets.values()), [])
