"""A site of ten times 2020's size, which an earlier release fills and any checkout then serves."""

import io
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from flask import Flask
from flask.sessions import SecureCookieSessionInterface
from sqlalchemy import Engine, text

from benchmarks.checkout import (
    CHECKOUT,
    THIS_CHECKOUT,
    admin,
    cpu_seconds,
    print_ratios,
    python_in,
    serving,
)
from competition.infrastructure.database import connect
from competition.infrastructure.settings import Settings
from tests.support.commands import Running
from tests.support.servers import PostgreSQL, Redis

TEAMS, SUBMISSIONS = 470, 11_050
PHASE = "/competitions/pgdl/phases/phase-1"
PAGE = f"{PHASE}/leaderboard"

Figures = dict[str, float]

_SECRET_KEY = "only-for-this-benchmark"
# The release runs this, so the names are its own.
_FILL = f"""
import hashlib, pathlib, sys
from benchmarks.crowd import Platform, Settings, fill
from competition.tables import ApiToken, Membership, User

with Platform(Settings(data_dir=pathlib.Path(sys.argv[1]))) as platform:
    fill(platform, {TEAMS}, {SUBMISSIONS}, with_values=False)
    with platform.writing() as session:
        for team in range(1, {TEAMS} + 1):
            name = f"member-{{team}}"
            user = User(email=f"{{name}}@example.org", name=name, password="", fs_uniquifier=name)
            digest = hashlib.sha256(name.encode()).hexdigest()
            session.add(ApiToken(user=user, name="benchmark", digest=digest))
            session.add(Membership(competition_id=1, user=user, team_id=team, is_approved=True))
"""
_RAISE_BEST_SCORE = text("""
    UPDATE evaluations SET score = score + 0.01 WHERE id = (
        SELECT e.id FROM evaluations e JOIN submissions s ON s.id = e.submission_id
        WHERE s.phase_id = 1 AND s.team_id = :team AND e.score IS NOT NULL
        ORDER BY e.score DESC LIMIT 1
    )
""")


@dataclass(frozen=True)
class ServedSite:
    port: int
    command: Running
    engine: Engine

    def cpu_seconds(self) -> float:
        """That of the site's processes, without a database server's."""
        return cpu_seconds(self.command)

    def raise_score(self, team: int) -> None:
        """Change the leaderboard from another process, as a worker does."""
        with self.engine.begin() as connection:
            connection.execute(_RAISE_BEST_SCORE, {"team": team})


def token_of(team: int) -> dict[str, str]:
    return {"Authorization": f"Bearer member-{team}"}


def cookie_of(team: int) -> dict[str, str]:
    """The session of the team's member, which spares a password's slow hash."""
    (app := Flask(__name__)).secret_key = _SECRET_KEY
    signer = SecureCookieSessionInterface().get_signing_serializer(app)
    assert signer
    session = {"_user_id": f"member-{team}", "_fresh": False, "csrf_token": f"{team:040}"}
    return {"Cookie": f"pgdl_session={signer.dumps(session)}"}


def comparing(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the command line's arguments for `compare`."""
    folder = click.Path(resolve_path=True, path_type=Path)
    for add in (
        click.option("--postgresql", is_flag=True, help="With PostgreSQL and Redis."),
        click.option("--site", type=folder, help="Keep the filled site here, for later runs."),
        click.argument("release", type=CHECKOUT),
    ):
        function = add(function)
    return function


def compare(
    measure: Callable[[ServedSite], Figures], release: Path, site: Path | None, postgresql: bool
) -> Figures:
    """Measure the release and this checkout on copies of one site. Prints both, returns ours."""
    results = []
    with ExitStack() as stack, redirect_stdout(io.StringIO()):
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="pgdl-")))
        if not (site := site or folder / "site").exists():
            subprocess.run([*python_in(release), "-c", _FILL, site], check=True)
        urls = stack.enter_context(_on_servers(release, site, folder)) if postgresql else dict
        for number, checkout in enumerate((release, THIS_CHECKOUT)):
            data_dir = shutil.copytree(site, folder / f"copy-{number}")
            with _serve(checkout, data_dir, urls()) as served:
                results.append(measure(served))
    theirs, ours = results
    print_ratios(theirs, ours)
    return ours


@contextmanager
def _serve(checkout: Path, data_dir: Path, urls: Mapping[str, str]) -> Iterator[ServedSite]:
    variables = {"PGDL_DATA_DIR": data_dir, "PGDL_SECRET_KEY": _SECRET_KEY, **urls}
    with serving(checkout, **variables) as (command, port):
        settings = Settings(data_dir=data_dir, database_url=urls.get("PGDL_DATABASE_URL", ""))
        engine = connect(settings.database_url)
        try:
            yield ServedSite(port, command, engine)
        finally:
            engine.dispose()


@contextmanager
def _on_servers(release: Path, site: Path, folder: Path) -> Iterator[Callable[[], dict[str, str]]]:
    """Yields a function that copies the site's database, and returns the copy's settings."""
    with PostgreSQL(folder / "database", durable=True) as server, Redis(folder / "redis") as redis:
        filled, backup = server.create_database(), folder / "site.tar"
        admin(release, "backup", backup, PGDL_DATA_DIR=site)
        admin(release, "restore", backup, PGDL_DATA_DIR=folder / "copy", PGDL_DATABASE_URL=filled)
        yield lambda: {
            "PGDL_DATABASE_URL": server.create_database(like=filled),
            "PGDL_BROKER_URL": redis.url,
        }
