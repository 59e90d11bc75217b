"""Reads zips as macOS, Windows and GitHub write them, and refuses unsafe ones."""

import os
import posixpath
import shutil
import stat
import struct
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import gettempdir
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from tasks_data.base.errors import InputError, listing
from tasks_data.base.temporary import temporary_folder

MAX_ARCHIVE_FILES = 100_000
MAX_DEPTH = 32
_CLUTTER = {
    ".ds_store",
    ".git",
    ".ipynb_checkpoints",
    ".venv",
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "thumbs.db",
}
_OTHER_FORMATS = {
    (0, b"\x1f\x8b"): "a gzip archive",
    (0, b"BZh"): "a bzip2 archive",
    (0, b"\xfd7zXZ"): "an xz archive",
    (0, b"7z\xbc\xaf"): "a 7-Zip archive",
    (0, b"Rar!"): "a RAR archive",
    (257, b"ustar"): "a tar archive",
    (0, b"%PDF"): "a PDF document",
}
_ENCRYPTED = 0x1
_NAME_IS_UTF8 = 0x800
_UNICODE_PATH_FIELD = 0x7075
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1024
_DIRECTORY_BYTES_AN_ENTRY = 256


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that systems and editors leave behind."""
    return name.lower() in _CLUTTER or name.startswith("._")


@contextmanager
def open_zip(
    stream: IO[bytes], name: str, most_entries: int = MAX_ARCHIVE_FILES
) -> Iterator[ZipFile]:
    """Opens a zip. Damage, also that found while reading a member, is an InputError."""
    head = stream.read(512)
    if not head.startswith(b"PK"):
        raise InputError(f"{name} is {describe_format(head)}, not a zip.")
    try:
        _require_short_directory(stream, name, most_entries * _DIRECTORY_BYTES_AN_ENTRY)
        with ZipFile(stream) as archive:
            entries = archive.infolist()
            if len(entries) > most_entries:
                raise InputError(f"{name} holds more than {most_entries:,} files and folders.")
            size = stream.seek(0, os.SEEK_END)
            if not all(0 <= entry.header_offset < size for entry in entries):
                raise BadZipFile("one of its files lies outside it")
            # Otherwise the same bytes could be expanded once for every entry.
            if sum(entry.compress_size for entry in entries) > size:
                raise BadZipFile("its files overlap, or are larger than the zip")
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or incomplete zip: {error}.") from error


def members(archive: ZipFile) -> dict[PurePosixPath, ZipInfo]:
    """The zip's files by a path that is safe to write, without clutter."""
    files: dict[PurePosixPath, ZipInfo] = {}
    for member in archive.infolist():
        name = _decode_name(member)
        parts = set(name.split("/")) - {"", "."}
        if name.startswith("/") or PureWindowsPath(name[:2]).drive or ".." in parts:
            raise InputError(f"The path {name!r} leads out of the zip.")
        if name.endswith("/") or not parts or any(map(is_clutter, parts)):
            continue
        path = PurePosixPath(name)
        _require_extractable(member, path)
        if files.setdefault(path, member) is not member:
            raise InputError(f"The zip holds {name!r} twice.")
    folders = folders_of(files)
    for folder in [path for path in files if str(path) in folders]:
        # Some Windows programs list a folder as an empty file.
        if files.pop(folder).file_size:
            raise InputError(f"The zip holds {str(folder)!r} both as a file and as a folder.")
    return files


def folders_of(files: Iterable[PurePosixPath]) -> set[str]:
    """All the folders above these relative paths. Raises if there are more than a zip may have."""
    folders: set[str] = set()
    for folder in map(str, files):
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
        if len(folders) > MAX_ARCHIVE_FILES:
            raise InputError(f"The files lie in more than {MAX_ARCHIVE_FILES:,} folders.")
    return folders


def has_known_name(member: ZipInfo) -> bool:
    """Whether its name is in Unicode, and not only in a code page."""
    return _unicode_name(member) is not None


def require_known_names(files: Mapping[PurePosixPath, ZipInfo]) -> None:
    """Raises if one of these paths is in a code page, which a zip does not name.

    A path may be the end of its member's, where the folders above it do not matter.
    """
    unknown = [
        "".join(letter if letter.isascii() else "?" for letter in str(path))
        for path, member in files.items()
        if not str(path).isascii() and not has_known_name(member)
    ]
    if unknown:
        raise InputError(
            f"The zip has names in a local code page, which cannot be read: {listing(unknown)}. "
            "Rename them in ASCII, or make the zip with: python -m zipfile -c NAME.zip FOLDER"
        )


@contextmanager
def open_folder(
    path: Path, wanted: Callable[[PurePosixPath], bool] = lambda _: True
) -> Iterator[Path]:
    """Yields `path` if it is a folder, or else a temporary one with the zip's wanted files."""
    if path.is_dir():
        yield Path(os.path.normpath(path.absolute()))
    elif path.is_file():
        with temporary_folder() as scratch:
            # Named after the zip, which names a task that has no folder of its own; and so
            # deep that the search for reference_data, two folders up, stays inside.
            root = Path(scratch, "zip", path.stem.strip(".") or "task")
            root.mkdir(parents=True)
            _extract(path, root, wanted)
            yield root
    else:
        raise InputError(f"{path} does not exist.")


def _extract(path: Path, root: Path, wanted: Callable[[PurePosixPath], bool]) -> None:
    with path.open("rb") as stream, open_zip(stream, str(path)) as archive:
        files = {name: member for name, member in members(archive).items() if wanted(name)}
        wrapper = posixpath.commonpath([str(name.parent) for name in files] or [""])
        require_known_names({name.relative_to(wrapper): files[name] for name in files})
        size = sum(member.file_size for member in files.values())
        if size > shutil.disk_usage(root).free:
            raise InputError(
                f"{path} expands to {size / 1e9:.1f} GB, more than is free in "
                f"{gettempdir()}. Set TMPDIR to a larger disk."
            )
        for name, member in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (root / name).open("wb") as target:
                shutil.copyfileobj(source, target)


def describe_format(head: bytes) -> str:
    """What a file that begins with these bytes is, for a message."""
    for (offset, magic), description in _OTHER_FORMATS.items():
        if head.startswith(magic, offset):
            return description
    return f"a file that begins {repr(head[:24])[1:]}" if head else "an empty file"


def _require_short_directory(stream: IO[bytes], name: str, most_bytes: int) -> None:
    """Checks the size of the list of entries, all of which `ZipFile` parses when it opens a zip."""
    with suppress(OSError):  # `ZipFile` reports it as damage.
        end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > most_bytes:  # type: ignore[attr-defined]
            raise InputError(
                f"{name} is damaged, or its list of files is larger than {most_bytes / 1e6:.1f} MB."
            )


def _decode_name(member: ZipInfo) -> str:
    name = (_unicode_name(member) or member.filename).replace("\\", "/")
    # Normalizing takes quadratic time on a long run of accents. It may shorten a name to a third.
    if len(name) > 3 * _MAX_PATH_BYTES or max(map(len, name.split("/"))) > _MAX_NAME_BYTES:
        raise _too_long(name)
    return unicodedata.normalize("NFC", name)


def _too_long(name: str) -> InputError:
    return InputError(f"The path that begins {name[:60]!r} is too long.")


def _unicode_name(member: ZipInfo) -> str | None:
    """The member's name, unless the zip has it only in the code page of the system that made it."""
    if member.flag_bits & _NAME_IS_UTF8:
        return member.filename
    raw, extra = member.orig_filename.encode("cp437"), member.extra
    # The Unicode path field begins with its version, and the checksum of the name that it replaces.
    header = struct.pack("<BL", 1, zlib.crc32(raw))
    end = 0 if header in extra else len(extra)
    while end + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, end)
        start, end = end + 4, end + 4 + size
        if kind == _UNICODE_PATH_FIELD and extra.startswith(header, start, end):
            raw = extra[start + len(header) : end] or raw
    with suppress(UnicodeError):  # macOS and Linux write UTF-8 without the flag.
        return raw.decode().partition("\0")[0]
    return None


def _require_extractable(member: ZipInfo, path: PurePosixPath) -> None:
    name = str(path)
    if len(name.encode()) > _MAX_PATH_BYTES or any(
        len(part.encode()) > _MAX_NAME_BYTES for part in path.parts
    ):
        raise _too_long(name)
    if len(path.parts) - 1 > MAX_DEPTH:
        raise InputError(f"The path that begins {name[:60]!r} is over {MAX_DEPTH} folders deep.")
    if sys.platform == "win32" and ":" in name:  # What precedes it would be taken for a drive.
        raise InputError(f"The path {name!r} has a colon, which Windows does not allow.")
    if member.flag_bits & _ENCRYPTED:
        raise InputError("The zip is protected by a password. Make one without.")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise InputError(f"{name!r} is a symbolic link. Put the file itself in the zip.")
    # zipfile expands the other methods without a bound, whatever size the header states.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError(f"{name!r} uses an unusual compression method. Use Deflate.")
