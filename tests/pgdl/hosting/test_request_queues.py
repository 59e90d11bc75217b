import asyncio
from collections import Counter

import pytest

from pgdl.hosting.request_queues import RequestQueues


@pytest.mark.parametrize(
    ("asking", "working"),
    [
        (["read"] * 20 + ["upload"], {"read": 8, "upload": 1}),
        (["download"] * 20 + ["read"], {"download": 2, "read": 1}),
        (["write"] * 20 + ["read"] * 20, {"write": 8, "read": 8}),
        (["upload"] * 20 + ["read"] * 20, {"upload": 4, "read": 1}),
        (["upload"] + ["read"] * 20, {"upload": 1, "read": 1}),
    ],
)
def test_no_kind_holds_up_another_and_reads_give_way_to_uploads(asking, working):
    async def first_turns():
        queues, started, may_end = RequestQueues(processes=1), [], asyncio.Event()

        async def work(kind):
            async with queues.acquire(kind):
                started.append(kind)
                await may_end.wait()

        requests = asyncio.gather(*map(work, asking))
        await asyncio.sleep(0)
        first = Counter(started)
        may_end.set()
        await requests
        return first

    assert asyncio.run(first_turns()) == working
