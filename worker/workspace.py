"""A worker's own folder. Whoever takes it over after a crash also takes its identity."""

import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import lock_descriptor


@dataclass(frozen=True)
class Workspace:
    """A worker's name, which no other running worker has, and its folder, which starts empty."""

    name: str
    folder: Path

    @property
    def liveness_file(self) -> Path:
        """A file for health checks, touched at each heartbeat that reached the database."""
        return self.folder.with_name("alive")


@contextmanager
def hold_workspace(data_dir: Path) -> Iterator[Workspace]:
    """Locks the first free workspace in the data directory, until the block ends."""
    for number in count():
        home = data_dir / "workers" / str(number)
        home.mkdir(parents=True, exist_ok=True)
        with (home / "name").open("a+") as file:
            if not lock_descriptor(file.fileno(), blocking=False):
                continue
            if file.tell() == 0:
                print(f"{socket.gethostname()}-{secrets.token_hex(4)}", file=file, flush=True)
            file.seek(0)
            folder = home / "slots"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            yield Workspace(file.read().strip(), folder)
            return
