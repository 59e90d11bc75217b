"""Times the leaderboard at ten times 2020's size, beside the release.

python -m benchmarks.leaderboard_page RELEASE [--postgresql] [--site DIR]

RELEASE is a checkout of the first release. Put any package that only it needs on PYTHONPATH.
Requests go to `pgdl serve` one at a time, and a time is their median. A visitor asks in turn
for the plain page, a sorted one, a search and a reversed one.
"""

import asyncio
import statistics
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path

import click

from benchmarks.crowded_site import PAGE, Figures, ServedSite, compare, comparing, cookie_of
from benchmarks.light_client import Client, get, upload

VIEWS = ("", "?page=2&sort=task&task=vgg", "?search=margins", "?sort=team&reverse=true")
REQUESTS, FEW_REQUESTS = 100, 20


async def measure(site: ServedSite) -> Figures:
    async def median_ms(
        *requests: bytes, count: int, before: Callable[[int], Awaitable[object]] | None = None
    ) -> float:
        seconds = []
        for number in range(count + len(requests)):
            if before:
                await before(number + 1)
            reply = await client.send(requests[number % len(requests)])
            assert reply.status in (200, 304), reply
            seconds.append(reply.seconds)
        return 1000 * statistics.median(seconds[len(requests) :])

    async def upload_for(team: int) -> None:
        assert (await client.send(upload(team, b""))).status == 201

    async def raise_score(team: int) -> None:
        site.raise_score(team)

    with closing(Client(site.port)) as client:
        page, views = get(PAGE), [get(PAGE + view) for view in VIEWS]
        again = get(PAGE, {"If-None-Match": (await client.send(page)).headers.get("etag", '""')})
        await median_ms(*views, count=1)
        cpu_seconds, visitor_ms = site.cpu_seconds(), await median_ms(*views, count=REQUESTS)
        cpu_ms = 1000 * (site.cpu_seconds() - cpu_seconds) / (REQUESTS + len(views))
        return {
            "a visitor, ms": visitor_ms,
            "a visitor, the site's mean CPU, ms": cpu_ms,
            "a participant, ms": await median_ms(get(PAGE, cookie_of(1)), count=REQUESTS),
            "the API, ms": await median_ms(get(f"/api/v1{PAGE}"), count=FEW_REQUESTS),
            "with its ETag, ms": await median_ms(again, count=FEW_REQUESTS),
            "with its ETag, bytes": len((await client.send(again)).body),
            "the first after an upload, ms": await median_ms(
                page, count=FEW_REQUESTS, before=upload_for
            ),
            "the first after a new score, ms": await median_ms(
                page, count=FEW_REQUESTS, before=raise_score
            ),
        }


@click.command(help=__doc__)
@comparing
def main(release: Path, site: Path | None, postgresql: bool) -> None:
    compare(lambda served: asyncio.run(measure(served)), release, site, postgresql)


if __name__ == "__main__":
    main()
