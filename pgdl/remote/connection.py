"""Which site, competition and phase a participant's command means."""

import os
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

import click
from pydantic import BaseModel

from pgdl.answers import Phase
from pgdl.client import Client
from tasks_data.documents import parse_json, read_bytes
from tasks_data.errors import InputError, listing


class Login(BaseModel):
    site: str
    token: str


def save_login(login: Login) -> Path:
    path = _login_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file is its owner's alone from the start.
    with NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as file:
        file.write(login.model_dump_json())
    return Path(file.name).replace(path)


def connect() -> Client:
    """To `PGDL_URL` with `PGDL_TOKEN`, or else as saved. A saved token goes to no other site."""
    if site := os.environ.get("PGDL_URL"):
        return Client(site, os.environ.get("PGDL_TOKEN"))
    path = _login_path()
    if not path.exists():
        raise InputError("Run pgdl login URL first, or set PGDL_URL and PGDL_TOKEN.")
    login = parse_json(read_bytes(path), Login, str(path))
    return Client(login.site, login.token)


def choose_competition(client: Client, slug: str | None) -> str:
    slugs = [slug] if slug else [competition.slug for competition in client.competitions()]
    if len(slugs) != 1:
        raise InputError(f"Say which --competition. The site has {listing(slugs)}.")
    return slugs[0]


def choose_phase(
    client: Client, competition: str | None, phase: str | None, *, to_upload: bool = False
) -> tuple[str, str]:
    """The open phase, or else the last that was. An upload is never sent on a guess."""
    slug = choose_competition(client, competition)
    if phase:
        return slug, phase
    phases = client.competition(slug).phases
    now = datetime.now(UTC)
    opened = [each for each in phases if each.opens <= now]
    still_open = [each.slug for each in opened if _takes_uploads(each, now)]
    if not phases or (to_upload and len(still_open) > 1):
        raise InputError(f"Say which --phase. Open now: {listing(still_open)}.")
    return slug, still_open[0] if still_open else (opened or phases[:1])[-1].slug


def _takes_uploads(phase: Phase, now: datetime) -> bool:
    return phase.takes_uploads and (phase.closes is None or now < phase.closes)


def _login_path() -> Path:
    return Path(click.get_app_dir("pgdl"), "login.json")
