import io
import zipfile

from competition.base.download import zipped

MEGABYTE = 2**20


def test_a_zip_has_fixed_dates_and_modes_and_is_not_compressed():
    members = [("données/a", [b"one", b"two"]), ("empty", []), ("zeros", [bytes(MEGABYTE)])]
    content = b"".join(zipped("a.zip", members).chunks)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        headers = {(m.date_time, m.external_attr >> 16) for m in archive.filelist}
    assert files == {"données/a": b"onetwo", "empty": b"", "zeros": bytes(MEGABYTE)}
    assert headers == {((1980, 1, 1, 0, 0, 0), 0o100644)}
    assert len(content) > MEGABYTE


def test_each_chunk_is_sent_before_the_next_is_read():
    source = iter([b"first" * MEGABYTE, b"second"])
    assert any(b"first" in chunk for chunk in zipped("a.zip", [("a", source)]).chunks)
    assert list(source) == [b"second"]


def test_members_have_the_64_bit_sizes_that_files_over_4_gb_need():
    content = b"".join(zipped("a.zip", [("a", [b"x"])]).chunks)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert archive.getinfo("a").extract_version == zipfile.ZIP64_VERSION
