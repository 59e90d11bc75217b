"""An upload within the limits on size is cheap to read, or is refused before it has cost much."""

import re
import struct
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from zipfile import ZipInfo

import psutil
import pytest

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.submission import SubmissionFiles
from tests.support.capped import ACCEPTED, run_capped
from tests.support.commands import are_gone, eventually
from tests.support.uploads import CODE, inspect_upload, zipped

TOO_COSTLY = "cannot parse the submission's code within"


def upload(source="", others=None):
    return zipped({"complexity.py": CODE + source.encode(), **(others or {})})


def numbered(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


def nested_finally(depth):
    """The compiler copies each `finally` block at least twice."""
    opening = "".join(f"{' ' * n}try: x\n{' ' * n}finally:\n" for n in range(depth))
    return f"{opening}{' ' * depth}pass\n"


def with_long_extra_field(name):
    member = ZipInfo(name)
    member.extra = bytes(65_532)
    return member


def overlapping():
    """Its first file claims the bytes of the second as well."""
    data = bytearray(upload(others={"data": bytes(range(256))}))
    struct.pack_into("<L", data, data.index(b"PK\x01\x02") + 20, len(data) - 100)
    return bytes(data)


def names_in_a_code_page():
    files = {f"{n}XX/" * 5 + f"{n}XX": b"" for n in range(1000, 2990)}
    return upload("#" * 10**6, files).replace(b"XX/", b"\x80\x80/")


CASES = {
    "deep paths": (
        lambda: upload(others={f"{n}/{'a/' * 499}f": b"" for n in range(1999)}),
        "over 32 folders deep",
    ),
    "many folders": (
        lambda: upload(others={f"{n}/{'a/' * 31}f": b"" for n in range(1999)}),
        "63,968 folders; the limit is 10,000",
    ),
    "many ignored folders": (
        lambda: zipped(
            {"mine/complexity.py": CODE} | {f"{n}/{'a/' * 31}f": b"" for n in range(4000)}
        ),
        "more than 100,000 folders",
    ),
    "runs of accents": (
        lambda: upload(others={f"{n}" + "\u0301\u0323" * 16_000 + "/": b"" for n in range(20)}),
        "too long",
    ),
    "long extra fields": (
        lambda: upload(others={with_long_extra_field(str(n)): b"" for n in range(200)}),
        "list of files is larger than 12.8 MB",
    ),
    "overlapping files": (overlapping, "its files overlap"),
    "names in a code page": (names_in_a_code_page, "local code page"),
    "20,000 lambdas": (lambda: upload("lambda:0\n" * 20_000), ACCEPTED),
    "nested finally": (lambda: upload(nested_finally(19) * 9), f"{TOO_COSTLY}|too large"),
    "a long dotted name": (lambda: upload(f"import {'a.' * 30_000}a"), f"{TOO_COSTLY}|too large"),
    "many long imports": (
        lambda: upload(
            f"from {'a' * 20_000} import {numbered('x{},', 5000)}y", {"requirements.txt": "a"}
        ),
        TOO_COSTLY,
    ),
    "many modules": (
        lambda: upload(
            numbered("import m{}\n", 1990),
            {f"m{n}.py": "f(1)  # call\n" * 2000 for n in range(1990)},
        ),
        ACCEPTED,
    ),
    "many included requirements": (
        lambda: upload(
            others={"requirements.txt": numbered("-r {}\n", 40)}
            | {str(n): "\n" * 10**6 for n in range(40)}
        ),
        ACCEPTED,
    ),
    "many requirements and imports": (
        lambda: upload(
            numbered("import m{}\n", 4000), {"requirements.txt": numbered("m{}\n", 4000)}
        ),
        "imports m0, m1, .* and 3992 more",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_it_stays_under_a_cap_on_memory_and_time(case):
    make, expected = CASES[case]
    assert re.search(expected, run_capped(inspect_upload, make(), megabytes=600))


def framework_of(source):
    return SubmissionFiles({"complexity.py": source}).framework


@pytest.mark.slow
def test_uploads_beside_and_after_a_costly_one_get_their_own_answers():
    with ThreadPoolExecutor(6) as threads:
        costly = threads.submit(inspect_upload, upload(nested_finally(19) * 9))
        sources = [b"import torch", b"import keras", b""] * 20
        assert list(threads.map(framework_of, sources)) == ["torch", "tensorflow", None] * 20
        with pytest.raises(SubmissionError):
            costly.result()
    assert framework_of(b"import torch") == "torch"


def test_a_parser_that_was_killed_while_idle_is_replaced():
    assert framework_of(b"import torch") == "torch"
    children = psutil.Process().children()
    parsers = [c for c in children if not are_gone([c]) and "parser_process" in str(c.cmdline())]
    assert parsers
    for parser in parsers:
        parser.kill()
    eventually(lambda: are_gone(parsers))
    assert framework_of(b"import keras") == "tensorflow"


@pytest.mark.parametrize("fact", ["framework", "imports"])
def test_a_slow_parse_holds_up_no_other_upload(fact):
    has_begun, may_end = Event(), Event()

    class SlowToSend(bytes):
        def __reduce__(self):
            has_begun.set()
            may_end.wait()
            return bytes, (CODE,)

    slow, quick = (SubmissionFiles({"complexity.py": each}) for each in (SlowToSend(CODE), CODE))
    with ThreadPoolExecutor() as pool:
        try:
            waiting = pool.submit(getattr, slow, fact)
            assert has_begun.wait(30)
            answer = pool.submit(getattr, quick, fact).result(30)
        finally:
            may_end.set()
        assert waiting.result() == answer
