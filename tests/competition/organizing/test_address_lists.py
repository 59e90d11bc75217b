"""Lists of addresses as people type, copy and save them."""

import io

import openpyxl
import pytest

from competition.organizing.address_lists import MAX_ADDRESSES, read_address_file
from tasks_data.base.errors import InputError

BOTH = ["a@example.org", "o'b@example.org"]


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"a@example.org\no'b@example.org",
        b"A@Example.org, o'b@example.org, a@example.org.\r\n\r\n",
        b"\"Doe, A\" <a@example.org>; 'B' <o'b@example.org>",
        b"- [A](mailto:a@example.org)\r* `o'b@example.org`\r",
        "\ufeffa@example.org\u00a0\uff0c\u201co'b@example.org\u201d".encode(),
        "Name;Mail\nZoë;a@example.org\nB;o'b@example.org\n;\n".encode("cp1252"),
        workbook([["Course 7"], ["Name", "Mail"], ["A", "a@example.org"], [], [2, BOTH[1]]]),
    ],
    ids=range(7),
)
def test_each_form_gives_the_same_addresses(content):
    assert read_address_file(content, "list").emails == BOTH


def test_lines_above_the_first_address_are_reported():
    assert read_address_file(b"b.example.org\na@example.org", "list").headings == ["b.example.org"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a@example.org\nb.example.org", "Line 2 has no e-mail address: 'b.example.org'"),
        (b"a@example.org\nb@example", "Line 2: 'b@example' is not an e-mail address"),
        (b"Student,Tutor\na@example.org,t@example.org", "Line 2 has several addresses"),
        ("a@example.org".encode("utf-16"), "not UTF-8 text"),
        ("zoë@example.org".encode("cp1252"), "Line 1: an address is not UTF-8"),
        (b"Name\n", "no e-mail address"),
        (b"PK\x03\x04", "damaged"),
        (workbook([[BOTH[0]]], [[BOTH[1]]]), "on 2 sheets"),
        (b" ".join(b"%d@example.org" % n for n in range(MAX_ADDRESSES + 1)), "up to 2,000"),
        (b" " * 2**21, "larger than 1 MB"),
    ],
    ids=range(10),
)
def test_a_doubtful_list_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_address_file(content, "list")
