"""Reads a submission from a zip, a folder or a bare file. Its code is parsed, never imported."""

import io
import os
import stat
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import ZipInfo

from ingestion_program.contract.entry_point import (
    ENTRY_FILE,
    SubmissionError,
    check_entry_point,
    require_entry_size,
)
from ingestion_program.contract.limits import MB
from ingestion_program.contract.packing import Packing
from ingestion_program.contract.parser_process import parse_within_limits
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.base.errors import InputError, listing
from tasks_data.readers.archives import (
    describe_format,
    folders_of,
    has_known_name,
    is_clutter,
    members,
    open_zip,
    require_known_names,
)
from tasks_data.readers.documents import read_bytes

MAX_UPLOAD_BYTES = 50 * MB
MAX_EXPANDED_BYTES = 200 * MB
MAX_FILES = 2000
MAX_FOLDERS = 10_000
# With folders and clutter. Counted before zipfile parses them, which takes seconds a million.
_MAX_ENTRIES = 25 * MAX_FILES
_MAX_SEARCHED_NAMES = 200  # Each takes a pass through complexity.py.
_ACCEPTED_FORMS = f"A submission is a .py file, or a zip with a {ENTRY_FILE}."


class _Status(NamedTuple):
    """What is known of a file before it is read."""

    size: int
    mode: int = 0


def read_submission(path: Path, packing: Packing | None = None) -> SubmissionFiles:
    """Reads a folder, a zip or a .py file. Raises `SubmissionError` if it cannot be run.

    Without `packing`, it keeps every file but operating systems' clutter, as an upload does.
    """
    try:
        if path.is_dir():
            return _select(_list(path, packing), lambda name: read_bytes(path / name), str(path))
        with path.open("rb") as stream:
            return read_upload(stream, path.name, packing)
    except OSError as error:
        raise SubmissionError(f"{error.filename}: {error.strerror}.") from error


def read_upload(
    stream: IO[bytes], filename: str, packing: Packing | None = None
) -> SubmissionFiles:
    """Reads a zip, or one .py file of any name, which is taken as complexity.py."""
    data = stream.read(MAX_UPLOAD_BYTES + 1)
    if len(data) > MAX_UPLOAD_BYTES:
        raise SubmissionError(f"{filename} is larger than {MAX_UPLOAD_BYTES // MB} MB.")
    if filename.lower().endswith(".py") and not data.startswith(b"PK\x03\x04"):
        return _select({PurePosixPath(ENTRY_FILE): _Status(len(data))}, lambda _: data, filename)
    if not data.startswith(b"PK"):
        advice = _conversion_advice([PurePosixPath(filename)])
        raise SubmissionError(
            f"{filename} is {describe_format(data)}, not a zip. {_ACCEPTED_FORMS}{advice}"
        )
    if data.count(b"PK\x01\x02") > _MAX_ENTRIES:
        raise SubmissionError(f"{filename} holds more than {MAX_FILES:,} files.")
    try:
        with open_zip(io.BytesIO(data), filename, _MAX_ENTRIES) as archive:
            files = members(archive)

            def read(name: PurePosixPath) -> bytes:
                # With a size, zipfile expands no more than that, even if the header lies.
                with archive.open(files[name]) as member:
                    return member.read(files[name].file_size + 1)

            exists = {*files, *(name.parent for name in files if packing)}.__contains__
            listed = {
                name: _Status(member.file_size, member.external_attr >> 16)
                for name, member in files.items()
                if packing is None or packing.includes_file(name, exists)
            }
            submission = _select(listed, read, filename)
            folder = _find_entry_file(listed, filename).parent
            kept = {path: files[folder / path] for path in map(PurePosixPath, submission.files)}
            require_known_names(_unconfirmed(kept, submission.files[ENTRY_FILE]))
            return submission
    except InputError as error:
        raise SubmissionError(str(error)) from error


def _unconfirmed(
    files: Mapping[PurePosixPath, ZipInfo], source: bytes
) -> dict[PurePosixPath, ZipInfo]:
    """The files whose names are in a code page, but for those that `source` spells alike."""
    doubted = {path: member for path, member in files.items() if not has_known_name(member)}
    names = sorted({part for path in doubted for part in path.parts if not part.isascii()})
    absent = {name for name in names[:_MAX_SEARCHED_NAMES] if name.encode() not in source}
    absent.update(names[_MAX_SEARCHED_NAMES:])
    return {path: member for path, member in doubted.items() if absent.intersection(path.parts)}


def _list(root: Path, packing: Packing | None) -> dict[PurePosixPath, _Status]:
    """Each file below `root` that is not excluded."""

    def exists(name: PurePosixPath) -> bool:
        return (root / name).exists()

    def is_wanted(path: Path) -> bool:
        name = PurePosixPath(path.relative_to(root))
        if is_clutter(path.name) or packing is None:
            return not is_clutter(path.name)
        return (
            not packing.should_skip_folder(name, exists)
            if path.is_dir()
            else packing.includes_file(name, exists)
        )

    listed = {}
    for folder, subfolders, names in os.walk(root):
        paths = list(filter(is_wanted, (Path(folder, name) for name in names + subfolders)))
        subfolders[:] = [path.name for path in paths if path.is_dir()]
        for path in paths:
            if path.is_file():
                found = path.stat()
                name = PurePosixPath(path.relative_to(root))
                # Windows has no executable bit, so there `is_program` alone decides.
                mode = stat.S_IXUSR if sys.platform == "win32" else found.st_mode
                listed[name] = _Status(found.st_size, mode)
            elif path.is_symlink():
                raise SubmissionError(f"{path} is a link, but not to a file. Copy what it means.")
        if len(listed) > _MAX_ENTRIES:
            raise SubmissionError(f"{root} holds more than {MAX_FILES:,} files.")
    return listed


def _select(
    listed: Mapping[PurePosixPath, _Status], read: Callable[[PurePosixPath], bytes], source: str
) -> SubmissionFiles:
    """Reads the files in and below the folder of complexity.py, if they are within the limits."""
    folder = _find_entry_file(listed, source).parent
    depth = len(folder.parts)
    paths = [path for path in listed if path.parts[:depth] == folder.parts]
    if len(paths) > MAX_FILES:
        raise SubmissionError(f"{source} holds {len(paths):,} files; the limit is {MAX_FILES:,}.")
    if (count := len(folders_of(paths)) - depth) > MAX_FOLDERS:
        raise SubmissionError(f"{source} holds {count:,} folders; the limit is {MAX_FOLDERS:,}.")
    if (size := sum(listed[path].size for path in paths)) > MAX_EXPANDED_BYTES:
        raise SubmissionError(
            f"The files in {source} come to {size / MB:,.1f} MB; "
            f"the limit is {MAX_EXPANDED_BYTES // MB} MB."
        )
    files = {str(path.relative_to(folder)): read(path) for path in paths}
    require_entry_size(len(entry := files[ENTRY_FILE]))
    parse_within_limits(check_entry_point, entry, len(entry))
    marked = (name for name in files if listed[folder / name].mode & stat.S_IXUSR)
    submission = SubmissionFiles(files, frozenset(n for n in marked if is_program(n, files[n])))
    own, bundled = (
        {name.partition("/")[0] for name in names}
        for names in (submission.own_files, submission.bundled_files)
    )
    if both := sorted(own & bundled):
        raise SubmissionError(
            f"{source} has {listing(both)} both of its own and in a bundled package. Rename yours."
        )
    return submission


def is_program(name: str, content: bytes) -> bool:
    """Whether the file's executable bit means something. Some file systems set it on every file."""
    return name != ENTRY_FILE and (name.endswith(".sh") or content.startswith((b"#!", b"\x7fELF")))


def _conversion_advice(paths: Collection[PurePosixPath]) -> str:
    """How to make a complexity.py of one of these files. Empty, or else it begins with a space."""
    if text := next((path for path in paths if path.name.lower().endswith(".py.txt")), None):
        return f" Rename {text.name} to {ENTRY_FILE}: Windows may hide the ending .txt."
    if notebook := next((path for path in paths if path.suffix.lower() == ".ipynb"), None):
        return f" {notebook.name} is a notebook: copy the function and its imports to {ENTRY_FILE}."
    return ""


def _find_entry_file(paths: Collection[PurePosixPath], source: str) -> PurePosixPath:
    candidates = [path for path in paths if path.name == ENTRY_FILE]
    if not candidates:
        likely_first = sorted(paths, key=lambda path: (path.suffix != ".py", path.parts))
        raise SubmissionError(
            f"{source} has no {ENTRY_FILE}. It holds {listing(likely_first)}."
            + _conversion_advice(likely_first)
        )
    depth = min(len(path.parts) for path in candidates)
    shallowest = sorted(path for path in candidates if len(path.parts) == depth)
    if len(shallowest) > 1:
        raise SubmissionError(
            f"{source} has more than one {ENTRY_FILE}: {listing(shallowest)}. Keep one."
        )
    return shallowest[0]
