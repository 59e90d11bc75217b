"""A deadline at ten times 2020's size: 200 uploads in 10 s, while 50 clients read the leaderboard.

python -m benchmarks.rush RELEASE [--postgresql] [--site DIR] [--kilobytes N] [--quota N]

RELEASE is a checkout of the first release. Put any package that only it needs on PYTHONPATH.
Each of 40 teams sends 5 uploads at one instant of the phase's last 10 s, and its daily quota admits
--quota of them. A reader asks for the whole page again as soon as it has it. Of the readers, 40 are
those teams' members and 10 are visitors. No worker runs, since the tasks have no models. Instead,
the clients' process changes a team's best score each second.
"""

import asyncio
import itertools
import json
import random
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import numpy as np
from sqlalchemy import update

from benchmarks import crowded_site
from benchmarks.crowded_site import PAGE, Figures, ServedSite, compare, comparing, cookie_of
from benchmarks.light_client import Client, Reply, get, upload
from competition.tables import Phase, Submission

TEAMS, EACH, VISITORS, SECONDS = 40, 5, 10, 10
LAST_START_SECONDS = 0.5
"""Before the close."""

FAILURES = ("failed uploads", "failed reads", "teams whose quota did not hold")


async def rush(site: ServedSite, kilobytes: int, daily: int) -> Figures:
    rng = random.Random(0)
    teams = rng.sample(range(1, crowded_site.TEAMS + 1), TEAMS)
    uploads = {t: [upload(t, rng.randbytes(kilobytes * 1024)) for _ in range(EACH)] for t in teams}
    pages = [get(PAGE, cookie_of(team)) for team in teams] + [get(PAGE)] * VISITORS
    await warm_up(site, pages[0], teams)
    starts_at, reads = time.time() + 0.5, list[tuple[bool, float]]()
    set_limits(site, datetime.fromtimestamp(starts_at + SECONDS, UTC), daily)

    async def read(request: bytes) -> None:
        await asyncio.sleep(starts_at - time.time())
        with closing(Client(site.port)) as client:
            while not sending.done():
                reply = await client.send(request)
                is_whole = b"</table>" in reply.body and (b"Sign out" in reply.body) == (
                    b"Cookie" in request
                )
                reads.append((reply.status == 200 and is_whole, reply.ended_at))

    async def send(request: bytes, moment: float) -> Reply:
        await asyncio.sleep(moment - time.time())
        with closing(Client(site.port)) as client:
            return await client.send(request)

    async def send_all(team: int) -> list[Reply]:
        moment = starts_at + rng.uniform(0, SECONDS - LAST_START_SECONDS)
        replies = await asyncio.gather(*(send(request, moment) for request in uploads[team]))
        await asyncio.sleep(starts_at + SECONDS - time.time())
        return replies

    async def score() -> None:
        for team in itertools.takewhile(lambda _: not sending.done(), itertools.cycle(teams)):
            await asyncio.gather(asyncio.to_thread(site.raise_score, team), asyncio.sleep(1))

    site_seconds, own_seconds = site.cpu_seconds(), time.process_time()
    sending = asyncio.gather(*map(send_all, teams))
    await asyncio.gather(sending, score(), *map(read, pages))
    in_time = sum(is_right and ended_at < starts_at + SECONDS for is_right, ended_at in reads)
    return describe(sending.result(), daily) | {
        "reads a second, in the 10 s": in_time / SECONDS,
        "failed reads": sum(not is_right for is_right, _ in reads),
        "the site's CPU, s": site.cpu_seconds() - site_seconds,
        "the clients' CPU, s": time.process_time() - own_seconds,
    }


async def warm_up(site: ServedSite, page: bytes, busy_teams: list[int]) -> None:
    """A site at a deadline has served a page and an upload before."""
    other = min(set(range(1, TEAMS + 2)).difference(busy_teams))
    with closing(Client(site.port)) as client:
        statuses = [(await client.send(each)).status for each in (page, upload(other, b""))]
    assert statuses == [200, 201], site.command.output


def set_limits(site: ServedSite, closes_at: datetime, daily: int) -> None:
    """Also moves today's simulated submissions to the day before, so that all teams start alike."""
    midnight = closes_at.replace(hour=0, minute=0, second=0, microsecond=0)
    today = update(Submission).where(Submission.submitted_at >= midnight)
    limits = update(Phase).values(closes_at=closes_at, max_submissions_per_day=daily)
    with site.engine.begin() as connection:
        connection.execute(today.values(submitted_at=midnight - timedelta(hours=1)))
        connection.execute(limits)


def describe(by_team: list[list[Reply]], daily: int) -> Figures:
    replies = [reply for team in by_team for reply in team]
    expected = [201] * daily + [429] * (EACH - daily)
    delays = [
        datetime.fromisoformat(json.loads(each.body)["submitted_at"]).timestamp() - each.sent_at
        for each in replies
        if each.status == 201
    ]
    median, tail, slowest = np.percentile([reply.seconds for reply in replies], [50, 95, 100])
    return {
        "uploads' median, s": median,
        "uploads' 95th percentile, s": tail,
        "slowest upload, s": slowest,
        "failed uploads": sum(reply.status not in expected for reply in replies),
        "teams whose quota did not hold": sum(
            sorted(reply.status for reply in team) != expected for team in by_team
        ),
        "longest from last byte to recorded time, s": max(delays, default=0),
    }


@click.command(help=__doc__)
@comparing
@click.option("--kilobytes", default=1, show_default=True, help="The size of each upload.")
@click.option("--quota", "daily", default=EACH, show_default=True, type=click.IntRange(1, EACH))
def main(release: Path, site: Path | None, postgresql: bool, kilobytes: int, daily: int) -> None:
    def measure(served: ServedSite) -> Figures:
        return asyncio.run(rush(served, kilobytes, daily))

    ours = compare(measure, release, site, postgresql)
    if failed := [name for name in FAILURES if ours[name]]:
        raise click.ClickException(f"There were {' and '.join(failed)}.")


if __name__ == "__main__":
    main()
