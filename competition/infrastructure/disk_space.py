"""Finds out whether a disk that the site writes to is full."""

import os
from pathlib import Path

from sqlalchemy import make_url

from competition.infrastructure.platform import Platform


def disk_problem(platform: Platform, min_free_bytes: int) -> str | None:
    """Says which disk has less room than this, or none for another file. It names no path."""
    database = make_url(platform.settings.database_url)
    is_sqlite = database.get_backend_name() == "sqlite"
    places = {
        "data directory": platform.settings.data_dir,
        "file store": platform.store.folder,
        "database": Path(database.database or "").parent if is_sqlite else None,
    }
    for name, folder in places.items():
        try:
            if folder and _is_full(folder, min_free_bytes):
                return f"The disk of the site's {name} is full."
        except OSError as error:
            return f"The site cannot reach its {name}: {error.strerror}."
    return None


def _is_full(folder: Path, min_free_bytes: int) -> bool:
    disk = os.statvfs(folder)
    has_no_inode = disk.f_files > 0 and disk.f_favail == 0
    return has_no_inode or disk.f_bavail * disk.f_frsize < min_free_bytes
