"""Times the leaderboard's page at ten times the size of 2020, and counts its queries.

Requests go through the whole application, in this process and one at a time. Both sizes are
filled by crowd.py, in a temporary folder with SQLite.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from crowd import SLUG, fill
from sqlalchemy import event

from competition.infrastructure.settings import Settings
from competition.statistics.refreshing import refresh_statistics
from competition.upgrade.opening import open_platform
from web.app import create_app

PAGE = f"/competitions/{SLUG}/phases/phase-1/leaderboard"
VIEWS = ("", "?page=2&sort=task&task=vgg", "?search=margins", "?sort=team&reverse=true")


def measure(folder: Path, requests: int) -> str:
    app = create_app(Settings(data_dir=folder))
    client, queries = app.test_client(), []
    with app.extensions["platform"] as platform:
        event.listen(platform.engine, "before_cursor_execute", lambda *_: queries.append(1))
        times = []
        for number in range(-len(VIEWS), requests):
            queries.clear()
            start = time.perf_counter(), time.process_time()
            if client.get(PAGE + VIEWS[number % len(VIEWS)]).status_code != 200:
                raise click.ClickException("The page failed.")
            times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        count, start_of_sweep = len(queries), time.process_time()
        refresh_statistics(platform)
        idle = 1000 * (time.process_time() - start_of_sweep)
    (middle, cpu_middle), (tail, cpu_tail) = 1000 * np.percentile(times[len(VIEWS) :], [50, 95], 0)
    return (
        f"median {middle:.1f} ms, 95th percentile {tail:.1f} ms "
        f"(CPU time {cpu_middle:.1f} and {cpu_tail:.1f}), {count} queries; "
        f"a sweep with nothing new spends {idle:.0f} ms of CPU on statistics"
    )


@click.command(help=__doc__)
@click.option("--requests", default=400, show_default=True)
def main(requests: int) -> None:
    for teams, submissions in ((47, 1105), (470, 11050)):
        with TemporaryDirectory(prefix="pgdl-") as name:
            with open_platform(Settings(data_dir=Path(name))) as platform:
                fill(platform, teams, submissions, with_values=False)
            click.echo(f"{teams} teams, {submissions} submissions: {measure(Path(name), requests)}")


if __name__ == "__main__":
    main()
