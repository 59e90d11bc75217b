"""Sets file modes so that other users of the machine cannot read the database or the tasks."""

import stat
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sqlalchemy import make_url

from competition.base.errors import RequestError
from competition.infrastructure.settings import Settings


def make_private(settings: Settings) -> None:
    """Create the data directory with access for its owner only, or restrict an existing one.

    A store or an SQLite file that lies elsewhere stays open to its group, which a site and its
    workers may share.
    """
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _remove_permissions(settings.data_dir, stat.S_IRWXG | stat.S_IRWXO, "PGDL_DATA_DIR")
    store, database = urlsplit(settings.store_url), make_url(settings.database_url)
    elsewhere = {}
    if store.scheme == "file" and store.netloc in ("", "localhost"):
        elsewhere[Path(unquote(store.path))] = "PGDL_STORE_URL"
    if database.get_backend_name() == "sqlite" and database.database:
        file = Path(database.database).absolute()
        # SQLite gives its journals the mode of this file. Never open one that it may have locked.
        if file.parent.is_dir() and not (file.exists() or file.is_relative_to(settings.data_dir)):
            file.touch(mode=0o600)
        elsewhere |= {Path(f"{file}{end}"): "PGDL_DATABASE_URL" for end in ("", "-wal", "-shm")}
    for path, variable in elsewhere.items():
        if path.exists() and not path.resolve().is_relative_to(settings.data_dir):
            _remove_permissions(path, stat.S_IRWXO, variable)


def _remove_permissions(path: Path, bits: int, variable: str) -> None:
    """Clear these permission bits. `variable` is the setting that an error names."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if not mode & bits:
        return
    if mode & stat.S_ISVTX:
        raise RequestError(f"{variable}: {path} is shared by all users. Name a folder of its own.")
    try:
        path.chmod(mode & ~bits)
    except OSError as error:
        if mode & stat.S_IRWXO:
            raise RequestError(
                f"{variable}: other users can reach {path}, and it cannot be made private "
                f"({error.strerror}). Have its owner run: chmod o-rwx {path}"
            ) from None
