"""The longest write lock and request of each action on a whole phase, beside another checkout.

python -m benchmarks.long_writes OTHER_CHECKOUT [--postgresql] [--scale 10]

The other checkout fills a site with its crowd.py, and this one upgrades a copy of it. Then each
runs `long_write_actions.py` on copies of its own. A scale of 1 is 2020: 47 teams and 1,105
submissions. A dash means that the checkout does not have the action.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.checkout import CHECKOUT, THIS_CHECKOUT, python_in
from tests.support.servers import PostgreSQL

ACTIONS = THIS_CHECKOUT / "benchmarks/long_write_actions.py"
SCENARIOS = ("tasks", "runtime", "file", "ending")


@dataclass(frozen=True)
class Site:
    """A checkout's data. `url` is that of its database on the `server`, if there is one."""

    checkout: Path
    folder: Path
    server: PostgreSQL | None
    url: str | None

    def run(self, *arguments: object) -> str:
        variables = {"PGDL_DATA_DIR": str(self.folder)}
        return subprocess.check_output(
            [*python_in(self.checkout), "-P", ACTIONS, *map(str, arguments)],
            env=os.environ | variables | ({"PGDL_DATABASE_URL": self.url} if self.url else {}),
            text=True,
        )

    @contextmanager
    def copy(self, checkout: Path) -> Iterator["Site"]:
        with TemporaryDirectory(dir=self.folder.parent) as name:
            folder = shutil.copytree(self.folder, Path(name, "data"))
            url = self.server.create_database(like=self.url) if self.server else None
            os.sync()  # Or the first commit waits for the copy to reach the disk.
            yield Site(checkout, folder, self.server, url)
            if self.server:
                self.server.drop_database(url)

    def measure(self) -> dict[str, list[float]]:
        """By action, the seconds of its longest write lock and of the whole call."""
        found = {}
        for scenario in SCENARIOS:
            with self.copy(self.checkout) as copy:
                found |= json.loads(copy.run(scenario))
        return found


def compare(theirs: float | None, ours: float) -> str:
    ratio = f"{theirs / ours:.1f}x" if theirs and ours else ""
    return f"{'-' if theirs is None else f'{theirs:.2f}':>8}{ours:>7.2f}{ratio:>8}"


@click.command(help=__doc__)
@click.argument("other", type=CHECKOUT)
@click.option("--postgresql", is_flag=True, help="PostgreSQL, not SQLite.")
@click.option("--scale", default=10.0, show_default=True, help="Times the size of 2020.")
def main(other: Path, postgresql: bool, scale: float) -> None:
    with TemporaryDirectory(prefix="pgdl-") as name, ExitStack() as stack:
        server = stack.enter_context(PostgreSQL(Path(name, "server"))) if postgresql else None
        site = Site(other, Path(name, "data"), server, server.create_database() if server else None)
        site.run("fill", round(47 * scale), round(1105 * scale))
        with site.copy(THIS_CHECKOUT) as upgraded:
            upgraded.run("upgrade")
            ours = upgraded.measure()
        theirs = site.measure()
    click.echo(f"{'Seconds':<40}{'Longest write lock':>23}{'Whole call':>23}")
    click.echo(" " * 40 + f"{'other':>8}{'this':>7}{'ratio':>8}" * 2)
    for action, figures in ours.items():
        pairs = zip(theirs.get(action, (None, None)), figures, strict=True)
        click.echo(f"{action:<40}" + "".join(compare(*pair) for pair in pairs))


if __name__ == "__main__":
    main()
