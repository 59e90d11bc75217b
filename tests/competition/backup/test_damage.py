"""A backup is restored whole or refused by name."""

import gzip
import io
import random
import tarfile

import pytest

from competition.backup import check_backup
from competition.backup.archive import Contents, Start, Writer
from competition.base.errors import RequestError
from tests.support.site import NOON


def check(content):
    return check_backup(io.BytesIO(content), "site.tar")


def members_of(backup):
    with tarfile.open(fileobj=io.BytesIO(backup)) as tar:
        return tar.getmembers()


def test_one_that_is_cut_anywhere_is_refused(backup):
    *_, last_file, end = members_of(backup)
    whole = end.offset_data + end.size
    for size in (0, 100, end.offset, whole - 1, *random.Random(0).sample(range(whole), 12)):
        with pytest.raises(RequestError, match=r"^site.tar is (cut short|not a backup)"):
            check(backup[:size])
    with pytest.raises(RequestError, match=f"cut short or damaged after {last_file.name}"):
        check(backup[: end.offset])


@pytest.mark.parametrize("part", ["pgdl-backup", "records/users", "uploads/", "files/", "end"])
def test_a_changed_bit_is_found_and_its_member_named(backup, part):
    member = next(member for member in members_of(backup) if member.name.startswith(part))

    def flip(at):
        return backup[:at] + bytes([backup[at] ^ 1]) + backup[at + 1 :]

    with pytest.raises(RequestError, match=f"site.tar is damaged: {member.name} does not match"):
        check(flip(member.offset_data + member.size // 2))
    extended_header = range(member.offset + 512, member.offset + 526, 2)
    for at in (member.offset, member.offset_data - 512, *extended_header):
        with pytest.raises(RequestError, match=r"^site.tar is "):
            check(flip(at))


def test_a_member_that_was_taken_out_is_missed(backup):
    gone, following = members_of(backup)[3:5]
    with pytest.raises(RequestError, match="members have been removed"):
        check(backup[: gone.offset] + backup[following.offset :])


def test_another_kind_of_file_is_told_apart(backup):
    for content in (gzip.compress(backup, 1), b"slug: pgdl\n" * 100):
        with pytest.raises(RequestError, match=r"not a backup.*unpack it first"):
            check(content)


@pytest.mark.parametrize("newer", [{"revision": "9999"}, {"revision": "0001", "format": 2}])
def test_one_from_a_newer_release_is_refused(newer):
    writer = Writer(sink := io.BytesIO(), Start(made_at=NOON, **newer))
    writer.finish(Contents(made_at=NOON))
    with pytest.raises(RequestError, match=r"site.tar is from a newer release.*Upgrade"):
        check(sink.getvalue())
