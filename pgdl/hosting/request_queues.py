"""Decides when the front server passes a request on. Each kind waits in its own queue.

So an upload never waits behind readers, nor a reader behind writers that wait for the database, nor
a page behind a crowd that starts to download.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Literal

Kind = Literal["read", "write", "upload", "download"]

# How many a site process works on at once.
_CONCURRENCY: dict[Kind, int] = {"read": 8, "write": 8, "upload": 4, "download": 2}
# An upload releases the GIL at each query, and then competes for it with every reader.
_READS_BESIDE_UPLOADS = 1


class RequestQueues:
    def __init__(self, processes: int) -> None:
        self._queues = {kind: asyncio.Semaphore(n * processes) for kind, n in _CONCURRENCY.items()}
        self._reads_beside_uploads = asyncio.Semaphore(_READS_BESIDE_UPLOADS * processes)
        self._running = Counter[Kind]()

    @asynccontextmanager
    async def acquire(self, kind: Kind) -> AsyncIterator[None]:
        """Wait until a request of this kind may be forwarded, first come, first served."""
        async with self._queues[kind]:
            yields_to_uploads = kind == "read" and self._running["upload"]
            async with self._reads_beside_uploads if yields_to_uploads else nullcontext():
                self._running[kind] += 1
                try:
                    yield
                finally:
                    self._running[kind] -= 1
