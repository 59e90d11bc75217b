import io
import zipfile

from competition.base.download import zipped


def test_a_zip_has_fixed_dates_and_modes_and_is_not_compressed():
    content = b"".join(zipped("a.zip", [("données/a", [b"one", b"two"]), ("empty", [])]).chunks)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        headers = {(m.date_time, m.external_attr >> 16, m.compress_type) for m in archive.filelist}
    assert files == {"données/a": b"onetwo", "empty": b""}
    assert headers == {((1980, 1, 1, 0, 0, 0), 0o100644, zipfile.ZIP_STORED)}


def test_each_chunk_is_sent_before_the_next_is_read():
    source = iter([b"first", b"second"])
    assert any(b"first" in chunk for chunk in zipped("a.zip", [("a", source)]).chunks)
    assert list(source) == [b"second"]


def test_a_member_may_be_larger_than_a_plain_zip_allows(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    content = b"".join(zipped("a.zip", [("large", [bytes(200)]), ("next", [b"x"])]).chunks)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert (archive.read("large"), archive.read("next")) == (bytes(200), b"x")
