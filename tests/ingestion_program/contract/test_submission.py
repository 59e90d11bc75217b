import io
import stat
import struct
import subprocess
import tarfile
import unicodedata
import zlib
from hashlib import sha256
from zipfile import ZIP_LZMA, ZipInfo

import pytest

from ingestion_program.contract import reading as reader
from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.reading import read_submission, read_upload
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.base.errors import InputError
from tasks_data.readers.archives import open_folder
from tests.support.uploads import CODE, zipped

CLEAN = {"complexity.py": CODE, "data/données.txt": b"1"}


def read(data, filename="entry.zip"):
    return read_upload(io.BytesIO(data), filename)


def with_unflagged_name(raw, unicode_name=None, code=CODE):
    member = ZipInfo("data/" + "X" * len(raw))
    if unicode_name:
        field = struct.pack("<BL", 1, zlib.crc32(b"data/" + raw)) + f"data/{unicode_name}".encode()
        member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    return zipped({"complexity.py": code, member: b"1"}).replace(b"X" * len(raw), raw)


def inside(folder, separator="/"):
    return {f"{folder}/{name}".replace("/", separator): data for name, data in CLEAN.items()}


@pytest.mark.parametrize(
    "data",
    [
        zipped(inside("entry") | {"__MACOSX/entry/._complexity.py": b"\0", "entry/.DS_Store": b""}),
        zipped(inside("entry", "\\") | {"entry\\data\\": b"", "entry\\Thumbs.db": b""}),
        zipped(inside("repo-main/投稿") | {"repo-main/README.md": b"", "repo-main/投稿/data": b""}),
        zipped(inside(".") | {"__pycache__/complexity.cpython-36.pyc": b"", "._data": b""}),
        with_unflagged_name(unicodedata.normalize("NFD", "données.txt").encode()),
        with_unflagged_name("données.txt".encode("mac-roman"), "données.txt"),
    ],
    ids=["macos", "windows", "github", "leftovers", "macos names", "windows names"],
)
def test_a_zip_as_people_make_it_is_the_clean_one(data):
    assert read(data).to_zip() == SubmissionFiles(CLEAN).to_zip()


def test_a_name_in_a_code_page_is_refused_only_where_it_matters(tmp_path):
    russian = with_unflagged_name("веса.txt".encode("cp866"))
    with pytest.raises(SubmissionError, match=r"code page.* data/\?\?\?\?\.txt\. Rename them"):
        read(russian)
    (tmp_path / "a.zip").write_bytes(russian)
    with pytest.raises(InputError, match="code page"), open_folder(tmp_path / "a.zip"):
        pass

    wrapped = zipped({"XXXX/complexity.py": CODE}).replace(b"XXXX", "投稿".encode("gbk"))
    assert read(wrapped).files == {"complexity.py": CODE}
    (tmp_path / "b.zip").write_bytes(wrapped)
    with open_folder(tmp_path / "b.zip") as folder:
        assert [path.read_bytes() for path in folder.glob("*/*.py")] == [CODE]

    code = CODE + "open('data/données.txt')".encode()
    western = with_unflagged_name("données.txt".encode("cp437"), code=code)
    assert read(western).files.keys() == CLEAN.keys()


def test_a_script_can_be_run_after_it_was_zipped_stored_and_put_in_a_slot(tmp_path):
    mine, slot = tmp_path / "mine", SlotFolder(tmp_path / "slot")
    SubmissionFiles(CLEAN | {"tool": b"#!/bin/sh\necho 1.5", "plain": b"#!/bin/sh"}).write_to(mine)
    (mine / "tool").chmod(0o700)
    stored = read(read_submission(mine).to_zip()).to_zip()
    slot.fill(SubmissionFiles.from_zip(io.BytesIO(stored)), mine)
    assert subprocess.check_output([slot.submission / "tool"]) == b"1.5\n"
    modes = [stat.S_IMODE((slot.submission / name).stat().st_mode) for name in ("tool", "plain")]
    assert modes == [0o755, 0o644]


def test_a_bit_on_files_that_are_no_programs_leaves_the_stored_zip_as_it_always_was(tmp_path):
    files = {"complexity.py": b"#!/usr/bin/env python\n" + CODE, "data.txt": b"1"}
    SubmissionFiles(files, frozenset(files)).write_to(tmp_path)
    digest = sha256(read_submission(tmp_path).to_zip()).hexdigest()
    assert digest.startswith("3539bd679fd04e62")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("complexity.py.txt", "Rename complexity.py.txt to"), ("mine.ipynb", "is a notebook: copy")],
)
def test_a_text_file_or_a_notebook_is_told_how_to_become_a_submission(name, advice):
    with pytest.raises(SubmissionError, match=rf"a \.py file, or a zip with.*{advice}"):
        read(CODE, name)
    with pytest.raises(SubmissionError, match=advice):
        read(zipped({name: CODE}))


def test_a_folder_and_a_bare_file_are_submissions(tmp_path):
    SubmissionFiles(CLEAN | {".git/HEAD": b""}).write_to(tmp_path / "wrapper")
    assert read_submission(tmp_path).files == CLEAN
    assert read(CODE, "Measure (1).PY").files == {"complexity.py": CODE}


def test_the_shallowest_complexity_py_is_the_entry_point():
    files = {"complexity.py": CODE, "old/complexity.py": b"?"}
    assert SubmissionFiles.from_zip(io.BytesIO(read(zipped(files)).to_zip())).files == files


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbf" + CODE.replace(b"\n", b"\r\n"),
        b"# coding: latin-1\n# \xe9\n" + CODE,
        b"from ours import measure as complexity",
        b"from ours import *",
        b"try:\n    complexity = lambda model, dataset: '\\d' is 1\nfinally:\n    pass",
    ],
)
def test_every_way_to_define_complexity_is_accepted(source):
    assert read(source, "complexity.py").files["complexity.py"] == source


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"def complexity(model, dataset)\n    return 1", "syntax error on line 1: expected ':'"),
        (CODE + b"return 2", "line 3: 'return' outside function"),
        (b"def Complexity(m, d): return complexity", "must define .* It defines Complexity"),
        (b"class A:\n    def complexity(self): pass", "It defines A"),
        (b"", "It defines nothing"),
        (CODE.decode().encode("utf-16"), "Save it as UTF-8"),
        (CODE + b"name = '\xe9'", "(?i)utf-8"),
        (CODE + b"x = " + b"-" * 100_000 + b"1", "nested too deeply"),
        (CODE + b"#" * 2**20, "larger than 1 MB"),
    ],
    ids=range(9),
)
def test_code_that_cannot_run_is_refused_with_what_was_found(source, message):
    with pytest.raises(SubmissionError, match=message):
        read(zipped({"complexity.py": source}))


def link():
    member = ZipInfo("answers")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def tarred(mode):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        archive.addfile(tarfile.TarInfo("complexity.py"))
    return buffer.getvalue()


def encrypted():
    data = bytearray(zipped(CLEAN))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


REFUSALS = {
    "an empty file, not a zip": b"",
    "begins '<!doctype html>', not a zip": b"<!doctype html>",
    "a gzip archive": tarred("w:gz"),
    "a tar archive": tarred("w"),
    "damaged or incomplete": zipped(CLEAN)[:-30],
    "password": encrypted(),
    "unusual compression": zipped(CLEAN, ZIP_LZMA),
    "has no complexity.py. It holds Complexity.py, a.zip": zipped(
        {"a.zip": b"", "Complexity.py": b""}
    ),
    "more than one complexity.py: a/complexity.py, b/": zipped(inside("a") | inside("b")),
    "'../x' leads out": zipped(CLEAN | {"../x": b""}),
    "'a/../../x' leads out": zipped(CLEAN | {"a\\..\\..\\x": b""}),
    "'/etc/x' leads out": zipped(CLEAN | {"/etc/x": b""}),
    "'C:/x' leads out": zipped(CLEAN | {"C:\\x": b""}),
    "symbolic link": zipped(CLEAN | {link(): b"/etc"}),
    "twice": zipped(CLEAN | {"./complexity.py": b""}),
    "both as a file and as a folder": zipped(CLEAN | {"data": b"1"}),
    "too long": zipped(CLEAN | {"x" * 256: b""}),
    "over 32 folders deep": zipped(CLEAN | {"a/" * 33 + "x": b""}),
    "2,002 files; the limit is 2,000": zipped(CLEAN | {str(n): b"" for n in range(2000)}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_upload_is_refused_with_its_cause(message):
    with pytest.raises(SubmissionError, match=message):
        read(REFUSALS[message])


def test_a_path_may_be_32_folders_deep():
    assert "a/" * 32 + "x" in read(zipped(CLEAN | {"a/" * 32 + "x": b""})).files


def test_the_limits_of_size_hold():
    with pytest.raises(SubmissionError, match="larger than 50 MB"):
        read(bytes(reader.MAX_UPLOAD_BYTES + 1))
    with pytest.raises(SubmissionError, match="the limit is 200 MB"):
        read(zipped(CLEAN | {"zeros": bytes(reader.MAX_EXPANDED_BYTES)}))
    with pytest.raises(SubmissionError, match="more than 2,000 files"):
        read(b"PK\x01\x02" * 60_000)


@pytest.mark.parametrize("offset", [2**62, 2**64 - 1])
def test_a_file_that_lies_past_the_end_of_the_zip_is_damage(offset, tmp_path):
    member = ZipInfo("complexity.py")
    member.extra = struct.pack("<HHQ", 0xFFFF, 8, offset)
    data = bytearray(zipped({member: CODE}).replace(b"\xff\xff\x08\0", b"\x01\0\x08\0"))
    struct.pack_into("<L", data, data.index(b"PK\x01\x02") + 42, 2**32 - 1)  # See that field.
    with pytest.raises(SubmissionError, match="damaged"):
        read(bytes(data))
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(InputError, match="damaged"), open_folder(tmp_path / "a.zip"):
        pass
