"""The 128 random bits that decide a hidden task's split, as they are kept in secret.txt."""

import re
import secrets
from pathlib import Path

from tasks_data.base.errors import InputError
from tasks_data.readers.documents import read_bytes
from tasks_data.storage.writing import replacing


def find_secret(kept: Path, given: Path | None) -> int:
    """The secret in the file `kept` or `given`, which must agree, or else a new random one."""
    known = {read_secret(path) for path in (kept if kept.exists() else None, given) if path}
    if len(known) > 1:
        raise InputError(f"{given} is another secret than {kept}.")
    return known.pop() if known else secrets.randbits(128)


def read_secret(path: Path) -> int:
    text = read_bytes(path).decode("utf-8-sig", "replace").strip()
    if not re.fullmatch("[0-9a-fA-F]{32}", text):
        raise InputError(f"{path} is not a task's secret, which is 32 hexadecimal digits.")
    return int(text, 16)


def write_secret(path: Path, secret: int) -> None:
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_text(f"{secret:032x}\n")
