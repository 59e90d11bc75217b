"""The file in `--out` to which each outcome is appended as it comes: one JSON object a line.

A command adds a `Start`, and then an `Entry` for each outcome that it computes or reuses. No line
is ever removed, so a command that was given by mistake loses nothing.
"""

import fcntl
import json
import os
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.packing import JOURNAL_FILE
from ingestion_program.contract.verdicts import Outcome
from pgdl.local.saving.digests import TaskDigests
from tasks_data.base.errors import InputError, require_file
from tasks_data.runtime.frameworks import Framework


class Measure(BaseModel):
    """A measure and its calls. `files` has its files' hashes, and `platform` that of our code.

    Those and `framework` are None where they are not known, as for values from .predict files.
    """

    name: str
    framework: Framework | None = None
    files: dict[str, str] | None = None
    platform: str | None = None
    calls: list[LocalCall] = Field([LocalCall()], min_length=1)


class Start(BaseModel):
    """A command has begun. `tasks_path` is None for the example task."""

    format: Literal["pgdl-values-1"] = "pgdl-values-1"
    run: str = Field(default_factory=lambda: secrets.token_hex(8))
    started_at: str = Field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC")
    tasks_path: str | None
    tasks: dict[str, TaskDigests]
    measures: list[Measure]
    limits: Limits


class Entry(BaseModel):
    """The outcome of one call on one model. `run` is that of its `Start`.

    `imported` has the versions of the code that the measure used besides its own.
    """

    run: str = ""
    measure: str
    call: LocalCall
    task: str
    model: str
    outcome: Outcome
    runtime: dict[str, object] = {}
    imported: dict[str, str] = {}

    @property
    def key(self) -> tuple[LocalCall, str, str]:
        return self.call, self.task, self.model


@dataclass(frozen=True)
class SavedRun:
    """What one command saved. `entries` are by measure."""

    start: Start
    entries: dict[str, list[Entry]] = field(default_factory=dict)


_LINE: TypeAdapter[Entry | Start] = TypeAdapter(Entry | Start)


def read_journal(folder: Path) -> list[SavedRun]:
    """The runs, oldest first. A line that a crash cut short is passed over."""
    runs: dict[str, SavedRun] = {}
    require_file(folder / JOURNAL_FILE)
    with (folder / JOURNAL_FILE).open("rb") as file:
        for text in file:
            with suppress(ValueError, RecursionError):
                line = _LINE.validate_python(json.loads(text))
                if isinstance(line, Start):
                    runs[line.run] = SavedRun(line)
                elif line.run in runs:
                    runs[line.run].entries.setdefault(line.measure, []).append(line)
    return list(runs.values())


class Journal:
    """Appends to the file, from any thread. A line is on the disk when its method returns."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock, self._run = file, threading.Lock(), ""

    def start(self, start: Start) -> None:
        self._run = start.run
        if self._file.tell():
            self._file.seek(-1, os.SEEK_END)
            self._file.write(b"" if self._file.read() == b"\n" else b"\n")
        self._append([start])

    def add(self, entries: Iterable[Entry]) -> None:
        self._append(entry.model_copy(update={"run": self._run}) for entry in entries)

    def _append(self, lines: Iterable[BaseModel]) -> None:
        with self._lock:
            self._file.writelines(json.dumps(line.model_dump()).encode() + b"\n" for line in lines)
            self._file.flush()
            os.fsync(self._file.fileno())


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Makes the folder, and keeps other commands from writing to it until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / JOURNAL_FILE).open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"Another command is writing to {folder}.") from error
        except OSError:  # Some clusters' file systems have no locks. Lines name their run.
            pass
        yield Journal(file)
