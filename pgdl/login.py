"""The saved login, and a client for it."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

import click
from pydantic import BaseModel

from pgdl.client import Client
from tasks_data.base.errors import InputError
from tasks_data.readers.documents import parse_json, read_bytes


class Login(BaseModel):
    site: str
    token: str


def save_login(login: Login) -> Path:
    path = _login_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file is created with mode 0600.
    with NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as file:
        file.write(login.model_dump_json())
    return Path(file.name).replace(path)


def connect() -> Client:
    """A client for `PGDL_URL` and `PGDL_TOKEN`, or else the saved login. The two never mix."""
    if site := os.environ.get("PGDL_URL"):
        return Client(site, os.environ.get("PGDL_TOKEN"))
    path = _login_path()
    if not path.exists():
        raise InputError("Run pgdl login URL first, or set PGDL_URL and PGDL_TOKEN.")
    login = parse_json(read_bytes(path), Login, str(path))
    return Client(login.site, login.token)


def is_logged_in() -> bool:
    return bool(os.environ.get("PGDL_URL")) or _login_path().exists()


def _login_path() -> Path:
    return Path(click.get_app_dir("pgdl"), "login.json")
