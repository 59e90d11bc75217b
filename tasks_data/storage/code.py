"""Reads and writes the Python files that build a PyTorch model. Nothing here runs them."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tasks_data.base.errors import TaskError, require_file
from tasks_data.readers.archives import is_clutter
from tasks_data.readers.documents import read_bytes

MAX_CODE_FILES = 200
MAX_CODE_BYTES = 2_000_000
_MAX_DEPTH = 10

Code = Mapping[str, bytes]
"""Each file's content by its path in the code's folder, such as "nets/resnet.py"."""


def code_files(folder: Path) -> dict[str, Path]:
    """The files by their path in `folder`. Raises TaskError unless they are within the limits."""
    files, size = {}, 0
    for path in _walk(folder, _MAX_DEPTH):
        require_file(path)
        if path.suffix != ".py":
            raise TaskError(f"{path} is not a .py file, and a model's code may hold no other.")
        name = path.relative_to(folder).as_posix()
        if not re.fullmatch(r"[\w./ -]+", name):
            raise TaskError(f"{path} needs a name of letters, digits, _ and -.")
        files[name] = path
        size += path.stat().st_size
        if len(files) > MAX_CODE_FILES:
            raise TaskError(f"{folder} holds more than {MAX_CODE_FILES} files.")
        if size > MAX_CODE_BYTES:
            raise TaskError(f"{folder} holds more than {MAX_CODE_BYTES / 1e6:.0f} MB.")
    return files


def read_code(folder: Path) -> dict[str, bytes]:
    return {name: read_bytes(path) for name, path in code_files(folder).items()}


def write_code(folder: Path, code: Code) -> None:
    """Replaces `folder` by one that holds exactly `code`, or by none if that is empty."""
    if folder.exists():
        shutil.rmtree(folder)
    for name, content in code.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def pack_code(code: Code) -> bytes:
    """All the files as one, which is the same for the same code."""
    texts = {name: content.decode("latin-1") for name, content in code.items()}
    return json.dumps(texts, sort_keys=True).encode()


def unpack_code(packed: bytes) -> dict[str, bytes]:
    return {name: text.encode("latin-1") for name, text in json.loads(packed).items()}


def _walk(path: Path, depth: int) -> Iterator[Path]:
    if path.is_symlink():
        raise TaskError(f"{path} is a symbolic link. Put a copy in its place.")
    if not path.is_dir():
        yield path
    elif depth == 0:
        raise TaskError(f"{path} is nested too deeply.")
    else:
        for child in sorted(path.iterdir()):
            if not is_clutter(child.name):
                yield from _walk(child, depth - 1)
