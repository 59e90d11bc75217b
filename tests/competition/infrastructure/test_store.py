import hashlib
import random
import secrets
import traceback

import pytest

from competition.base.errors import RequestError
from competition.infrastructure.store import FileStore, LostFile, StoreError
from competition.infrastructure.store_url import open_object_store
from competition.tasks.changes import MAX_ARCHIVE_BYTES
from tests.support.servers import free_port

LARGE = random.Random(0).randbytes(12 * 2**20)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def url(request, tmp_path):
    if request.param == "folder":
        return (tmp_path / "store").as_uri()
    return request.getfixturevalue("s3_server").url_of(f"a site/{secrets.token_hex(4)}")


@pytest.fixture
def store(url):
    return FileStore(url)


def overwrite(url, digest, content):
    open_object_store(url).put(f"{digest[:2]}/{digest}", content)


def test_a_file_of_many_chunks_comes_back_under_its_hash(store, tmp_path):
    (tmp_path / "in").write_bytes(LARGE)
    digest = store.add_file(tmp_path / "in")
    store.fetch(digest, tmp_path / "out")
    assert digest == hashlib.sha256(LARGE).hexdigest() == store.add_bytes(LARGE)
    assert (tmp_path / "out").read_bytes() == LARGE


def test_an_empty_file_is_a_file(store):
    assert store.read(store.add_bytes(b"")) == b""


def test_a_damaged_file_is_never_delivered(store, url, tmp_path):
    digest = store.add_bytes(b"weights")
    overwrite(url, digest, b"wEights")
    (tmp_path / "cache").mkdir()
    with pytest.raises(LostFile, match="damaged"):
        store.fetch(digest, tmp_path / "cache" / "out")
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_file_that_was_cut_short_is_mended_by_adding_it_again(store, url):
    overwrite(url, store.add_bytes(b"weights"), b"wei")
    assert store.read(store.add_bytes(b"weights")) == b"weights"


def test_a_missing_file_is_named(store):
    assert not store.has("0" * 64)
    with pytest.raises(LostFile, match=r"0{64} cannot be read"):
        store.read("0" * 64)


def test_an_upload_of_many_parts_is_kept_until_it_is_deleted(store, tmp_path):
    key = store.add_upload(LARGE[at : at + 2**20] for at in range(0, len(LARGE), 2**20))
    store.fetch_upload(key, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == LARGE
    store.delete_upload(key)
    store.delete_upload(key)
    with pytest.raises(LostFile, match=key):
        store.fetch_upload(key, tmp_path / "out")


@pytest.mark.slow
def test_the_largest_archive_fits_into_the_parts_that_s3_takes(s3_server):
    url, size = s3_server.url_of("parts"), 48 * 2**20
    key = FileStore(url).add_upload(bytes(2**20) for _ in range(48))
    parts = int(open_object_store(url).head(key)["e_tag"].strip('"').rpartition("-")[2])
    assert 1 < parts <= 10_000 * size / MAX_ARCHIVE_BYTES


def test_a_new_folder_is_its_owners_alone(tmp_path):
    FileStore((tmp_path / "new/store").as_uri())
    assert (tmp_path / "new/store").stat().st_mode & 0o777 == 0o700


def test_an_upload_that_breaks_off_keeps_its_own_error_and_leaves_nothing(store, url):
    def chunks():
        yield LARGE
        raise RequestError("too large")

    with pytest.raises(RequestError, match="too large"):
        store.add_upload(chunks())
    assert open_object_store(url).list().collect() == []


def test_the_listing_has_every_file_and_nothing_else(store, url):
    digests = {store.add_bytes(b"%d" % number) for number in range(60)}
    store.add_upload([b"waiting"])
    open_object_store(url).put("notes.txt", b"someone else's")
    assert sorted(store.digests()) == sorted(digests)


def failures_of(store):
    """The error of each kind of request: its message, and the traceback that a log would print."""
    for attempt in (
        lambda: store.add_bytes(b"x"),
        lambda: store.read("0" * 64),
        lambda: list(store.digests()),
        lambda: store.add_upload([b"x"]),
        lambda: store.delete_upload("uploads/0"),
    ):
        with pytest.raises(StoreError) as caught:
            attempt()
        assert not isinstance(caught.value, LostFile)
        yield str(caught.value), "".join(traceback.format_exception(caught.value))


@pytest.mark.slow
def test_wrong_keys_are_a_fault_of_the_store_and_are_not_printed(s3_server):
    wrong = secrets.token_hex(8)
    store = FileStore(s3_server.url_of(wrong).replace(s3_server.password, wrong))
    for message, logged in failures_of(store):
        is_listing = message.startswith("The stored files cannot be listed")
        assert ("status code: 403 Forbidden" if is_listing else "access is denied") in message
        assert wrong not in logged


def test_a_server_that_is_down_is_a_fault_of_the_store(monkeypatch):
    monkeypatch.setattr("competition.infrastructure.store_url._RETRIES", {"max_retries": 0})
    secret, endpoint = secrets.token_hex(8), f"http://127.0.0.1:{free_port()}"
    # The secret is also the prefix, so that the library's own message quotes it.
    store = FileStore(f"s3://key:{secret}@pgdl/{secret}?endpoint={endpoint}")
    failures = list(failures_of(store))
    assert any("/***/" in message for message, _ in failures)
    for message, logged in failures:
        assert endpoint in message
        assert secret not in logged


@pytest.mark.slow
def test_the_keys_may_come_from_the_usual_variables(s3_server, monkeypatch):
    digest = FileStore(s3_server.url).add_bytes(b"weights")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tests")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.password)
    assert FileStore(f"s3://pgdl/files?endpoint={s3_server.endpoint}").read(digest) == b"weights"


@pytest.mark.slow
def test_the_keys_in_the_url_win_over_the_variables(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "account")
    store = FileStore(s3_server.url)
    assert store.read(store.add_bytes(b"weights")) == b"weights"


@pytest.mark.parametrize(
    ("bad", "remedy"),
    [
        ("s3://key:hun/ter2@pgdl?endpoint=http://127.0.0.1:1", "%2F"),
        ("s3://key:hunter2@pgdl?endpoint=127.0.0.1:1", "starts with https://"),
        ("s3://key:hunter2@pgdl?endpiont=http://127.0.0.1:1", "BUCKET"),
        ("s3://key:hunter2@127.0.0.1:1/pgdl", "BUCKET"),
        ("s3://hunter2@pgdl?endpoint=http://127.0.0.1:1", "KEY:SECRET"),
        ("ftp://key:hunter2@127.0.0.1/files", "file:///FOLDER"),
        ("file://srv/files", "three slashes"),
        ("file:///dev/null/files", "cannot be made"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(bad, remedy):
    with pytest.raises(RequestError, match=f"PGDL_STORE_URL: .*{remedy}") as caught:
        FileStore(bad)
    assert "ter2" not in str(caught.value)


@pytest.mark.parametrize("size", [0, 8 * 2**20, len(LARGE)])
def test_an_upload_comes_back_whole_wherever_its_last_part_ends(store, tmp_path, size):
    content = LARGE[:size]
    key = store.add_upload(content[at : at + 1_000_003] for at in range(0, size, 1_000_003))
    store.fetch_upload(key, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == content
