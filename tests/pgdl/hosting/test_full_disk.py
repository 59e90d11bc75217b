"""The site on a disk with little room."""

import asyncio
import shutil
import subprocess
from unittest.mock import Mock

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer, make_mocked_request

from competition.infrastructure.settings import Settings
from pgdl.hosting.request_bodies import ReceiveError, Spools
from tests.support.site import fresh_data_dir
from web.app import create_app
from web.limits import MIN_FREE_BYTES

pytestmark = pytest.mark.slow

__all__ = ["fresh_data_dir"]

SPARE_BYTES = 8 * 2**20


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    options = f"size={MIN_FREE_BYTES + SPARE_BYTES},mode=700"
    if subprocess.run(["mount", "-t", "tmpfs", "-o", options, "disk", disk]).returncode:
        pytest.skip("Filling a disk needs root, to mount a small one.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("place", ["data directory", "file store", "database"])
def test_health_names_the_full_disk(disk, tmp_path, fresh_data_dir, place):
    for folder in (disk, tmp_path / "site"):
        shutil.copytree(fresh_data_dir, folder, dirs_exist_ok=True)
    on_disk = {
        "data directory": {"data_dir": disk},
        "file store": {"store_url": disk.as_uri()},
        "database": {"database_url": f"sqlite:///{disk}/records.sqlite"},
    }
    app = create_app(Settings(**{"data_dir": tmp_path / "site"} | on_disk[place]))
    with app.extensions["platform"]:
        assert app.test_client().get("/healthz").status_code == 200
        (disk / "filler").write_bytes(bytes(SPARE_BYTES + 1))
        health = app.test_client().get("/healthz")
    assert (health.status_code, f"{place} is full" in health.json["message"]) == (503, True)


def test_a_stalled_body_gives_its_room_to_a_newcomer(disk):
    spools = Spools(disk, stall_seconds=60)

    async def handle(request):
        with spools.open() as spool:
            try:
                return web.Response(text=str(await spools.receive(request, spool, 2**30)))
            except ReceiveError as error:
                return web.Response(status=error.status)

    async def stalling():
        yield bytes(7 * 2**19)
        await asyncio.sleep(60)

    async def scenario():
        async with RawTestServer(handle) as server, aiohttp.ClientSession() as http:
            stalled = asyncio.ensure_future(http.post(server.make_url("/"), data=stalling()))
            await asyncio.sleep(0.5)
            assert not stalled.done()
            async with http.post(server.make_url("/"), data=bytes(2**20)) as response:
                assert await response.text() == str(2**20)
            async with await stalled as refusal:
                assert refusal.status == 503

    asyncio.run(scenario())


def test_a_body_that_is_refused_as_it_ends_is_not_passed_on_empty(disk):
    spools = Spools(disk, stall_seconds=60)

    async def receive(body):
        with spools.open() as spool:
            return await spools.receive(
                make_mocked_request("POST", "/", payload=body), spool, 2**30
            )

    async def scenario():
        loop = asyncio.get_running_loop()
        large, small = (aiohttp.StreamReader(Mock(), 2**30, loop=loop) for _ in "ab")
        receiving = asyncio.gather(receive(large), receive(small), return_exceptions=True)
        large.feed_data(bytes(9 * 2**19))
        await asyncio.sleep(0.01)
        small.feed_data(bytes(2**20)), small.feed_eof(), large.feed_eof()
        return await receiving

    refusal, length = asyncio.run(scenario())
    assert isinstance(refusal, ReceiveError)
    assert (refusal.status, length) == (503, 2**20)
