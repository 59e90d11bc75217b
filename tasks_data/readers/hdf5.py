"""Opens an HDF5 file that a user gave us, so that reading it touches no other file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5py

from tasks_data.base.errors import TaskError


@contextmanager
def open_hdf5(source: Path | IO[bytes], name: str) -> Iterator[h5py.File]:
    """Opens it to read. Rejects external links, external storage and virtual datasets in it."""
    with h5py.File(source, "r", locking=False) as file:
        links: list[tuple[bytes, int]] = []
        # This follows only hard links. A soft link resolves through the links listed here.
        file.id.links.visit(lambda path, link: links.append((path, link.type)), info=True)
        for path, kind in links:
            if feature := _external_feature(file, path, kind):
                raise TaskError(
                    f"{name} refers to another file: {path.decode(errors='replace')!r} is "
                    f"{feature}. Save the weights themselves in it."
                )
        yield file


def listed_members(group: h5py.Group, attribute: str) -> list[Any]:
    """The members of `group` whose names the attribute lists.

    Object references are rejected, since they could reach an object that `open_hdf5` did not check.
    """
    names = list(group.attrs[attribute])
    if not all(isinstance(name, str | bytes) for name in names):
        raise ValueError(f"its {attribute} are not names")
    return [group[name] for name in names]


def _external_feature(file: h5py.File, path: bytes, kind: int) -> str | None:
    if kind == h5py.h5l.TYPE_SOFT:
        return None
    if kind != h5py.h5l.TYPE_HARD:
        return "an external link"
    member = h5py.h5o.open(file.id, path)
    if isinstance(member, h5py.h5d.DatasetID):
        properties = member.get_create_plist()
        if properties.get_layout() == h5py.h5d.VIRTUAL:
            return "a virtual dataset"
        if properties.get_external_count():
            return "a dataset with external storage"
    return None
