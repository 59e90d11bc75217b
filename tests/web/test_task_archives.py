"""A task's archive has a length and an ETag, and resumes, from a folder and from a bucket."""

import io
import os
import random
import secrets
import time
from pathlib import Path
from zipfile import ZipFile

import pytest

from competition.infrastructure import download_cache
from competition.infrastructure.settings import Settings
from competition.infrastructure.store import LostFile
from competition.infrastructure.store_url import open_object_store
from competition.infrastructure.stored_downloads import stored_file
from competition.tasks.downloads import task_members
from tests.support.visitor import Visitor

PAGE = "/competitions/pgdl/tasks/1/archive"
API = f"/api/v1{PAGE}"
BUCKET, NO_ROOM = "a bucket", "a bucket, and no room for copies"
STORES = ["a folder", *(pytest.param(each, marks=pytest.mark.slow) for each in (BUCKET, NO_ROOM))]


def on(*stores):
    return pytest.mark.parametrize("settings", stores, indirect=True)


@pytest.fixture
def settings(request, tmp_path, monkeypatch):
    kind, url = getattr(request, "param", "a folder"), ""
    if kind != "a folder":
        url = request.getfixturevalue("s3_server").url_of(secrets.token_hex(4))
    monkeypatch.setattr(download_cache, "FREE_BYTES_BESIDE_COPIES", 2**60 if kind == NO_ROOM else 0)
    return Settings(data_dir=tmp_path / "site data", store_url=url)


@pytest.fixture
def member(site):
    site.organize(public=["public"])
    return site.member("A")


@pytest.fixture
def api(member, client_of):
    return client_of(member)


def overwrite(settings, digest, content):
    open_object_store(settings.store_url).put(f"{digest[:2]}/{digest}", content)


def copies_in(settings):
    return list(settings.data_dir.glob("downloads/" + "?" * 64))


def whole(download):
    return b"".join(download.chunks)


@on(*STORES)
def test_any_range_is_that_part_of_the_whole_zip(site, app, member, api):
    head = api.head(API)
    size, etag = head.content_length, head.headers["ETag"]
    end = api.get(API, headers={"Range": "bytes=-500"}).data  # Before any file has been read.
    archive = api.get(API)
    assert (len(archive.data), archive.headers["ETag"], archive.data[-500:]) == (size, etag, end)
    with ZipFile(io.BytesIO(archive.data)) as files:
        members = task_members(site.platform.store, "public", site.manifest("public"))
        assert {name: files.read(name) for name in files.namelist()} == {
            name: b"".join(chunks) for name, chunks in members
        }
    rng, pages = random.Random(0), Visitor(app, member).client
    for client, path in [(api, API), (pages, PAGE)] * 4:
        first, last = sorted(rng.choices(range(size), k=2))
        part = client.get(path, headers={"Range": f"bytes={first}-{last}", "If-Range": etag})
        assert (part.status_code, part.data) == (206, archive.data[first : last + 1])
        assert part.headers["Content-Range"] == f"bytes {first}-{last}/{size}"


def test_conditions_and_odd_ranges(site, app, api, client_of):
    archive = api.get(API)
    etag, size = archive.headers["ETag"], len(archive.data)
    for headers, status, length in (
        ({"If-None-Match": etag}, 304, 0),
        ({"If-None-Match": '"other"'}, 200, size),
        ({"Range": "bytes=10-", "If-Match": etag}, 206, size - 10),
        ({"Range": f"bytes=10-{10**30}"}, 206, size - 10),
        ({"Range": f"bytes=-{size + 1}"}, 206, size),
        ({"Range": "bytes=10-", "If-Range": '"other"'}, 200, size),
        ({"Range": "bytes=10-", "If-Range": f"W/{etag}"}, 200, size),
        ({"Range": "bytes=10-", "If-Range": "Wed, 15 Jul 2020 00:00:00 GMT"}, 200, size),
        ({"Range": "bytes=0-1,5-6"}, 200, size),
        ({"Range": "bytes=x"}, 200, size),
    ):
        response = api.get(API, headers=headers)
        assert (response.status_code, len(response.data)) == (status, length), headers
    assert api.get(API, headers={"If-Match": '"other"'}).status_code == 412
    beyond = api.get(API, headers={"Range": f"bytes={size}-"})
    assert (beyond.status_code, beyond.headers["Content-Range"]) == (416, f"bytes */{size}")
    for headers in ({"If-None-Match": etag}, {"Range": "bytes=10-"}):
        assert app.test_client().get(API, headers=headers).status_code == 401
        stranger = client_of(site.user(secrets.token_hex(4)))
        assert stranger.get(API, headers=headers).status_code == 403
    site.organize(public=["public"], settings={"share_test_shards": False})
    assert api.get(API, headers={"Range": "bytes=10-", "If-Range": etag}).status_code == 200


@on(*STORES)
@pytest.mark.parametrize("lost_bytes", [0, 1])
def test_a_damaged_file_ends_the_download_early(site, settings, api, lost_bytes):
    digest = site.manifest("public").models["model_3"].weights
    content = site.platform.store.read(digest)
    overwrite(settings, digest, bytes(len(content) - lost_bytes))
    for headers in ({}, {"Range": "bytes=-2000"}):
        with pytest.raises(LostFile, match="damaged"):
            api.get(API, headers=headers, buffered=True)
    overwrite(settings, digest, content)
    assert ZipFile(io.BytesIO(api.get(API).data)).testzip() is None


@on(STORES[0], STORES[2])
def test_damage_after_a_download_shows_before_the_last_byte(platform, settings):
    digest = platform.store.add_bytes(b"weights")
    assert whole(stored_file(platform, "a.zip", digest)) == b"weights"
    if platform.store.folder:
        path = Path(platform.store.local_path(digest))
        before = path.stat()
        time.sleep(0.02)  # The file system's clock is coarse.
        path.write_bytes(b"wEights")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        overwrite(settings, digest, b"wEights")
    with pytest.raises(LostFile, match="damaged"):
        next(filter(None, stored_file(platform, "a.zip", digest).chunks))


def test_a_file_is_verified_once_and_not_copied(settings, api):
    def records():
        return {path: path.read_bytes() for path in settings.data_dir.glob("downloads/*.json")}

    first, written = api.get(API).data, records()
    assert (api.get(API).data, records()) == (first, written)
    assert written and not copies_in(settings)


@on(STORES[1])
def test_copies_of_a_buckets_files_are_mended_limited_and_expire(platform, settings, monkeypatch):
    monkeypatch.setattr(download_cache, "MAX_COPIES_BYTES", 25_000)
    monkeypatch.setattr(download_cache, "_SWEEP_SECONDS", 0)
    contents = {platform.store.add_bytes(each): each for each in map(os.urandom, [10_000] * 4)}
    *earlier, last = contents
    for digest in earlier:
        assert whole(stored_file(platform, "a.zip", digest)) == contents[digest]
    assert {path.name for path in copies_in(settings)} == set(earlier[:2])

    (settings.data_dir / "downloads" / earlier[0]).write_bytes(b"rot")
    overwrite(settings, earlier[1], b"no longer read")
    for digest in earlier[:2]:
        assert whole(stored_file(platform, "a.zip", digest)) == contents[digest]

    for path in settings.data_dir.glob("downloads/*"):
        os.utime(path, (0, time.time() - 10 * 86_400))
    assert whole(stored_file(platform, "a.zip", last)) == contents[last]
    assert {path.stem for path in settings.data_dir.glob("downloads/???*.json")} == {last}
    assert [path.name for path in copies_in(settings)] == [last]


def test_the_data_page_shows_the_commands(app, member):
    page = Visitor(app, member).read("/competitions/pgdl/data")
    assert "pgdl login http://localhost\npgdl download --competition pgdl --out tasks\n" in page


def test_a_cache_that_cannot_be_written_stops_no_download(settings, api):
    (settings.data_dir / "downloads").touch()
    assert ZipFile(io.BytesIO(api.get(API).data)).testzip() is None
