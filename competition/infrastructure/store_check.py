"""Checks that a process on another host uses the same file store as its site."""

from sqlalchemy import select

from competition.base.errors import RequestError
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import StoreError
from competition.tables import TaskVersion


def require_shared_store(platform: Platform) -> None:
    """Raise unless the store is writable and has the site's tasks.

    A worker with a folder that is not mounted, or the wrong bucket, would fail every model.
    """
    with platform.reading() as session:
        newest = select(TaskVersion.manifest).order_by(TaskVersion.id.desc()).limit(10)
        digests = [manifest["reference"] for manifest in session.scalars(newest)]
    try:
        platform.store.delete_upload(platform.store.add_upload([b"probe"]))
        if digests and not any(map(platform.store.has, digests)):
            raise StoreError("The site's tasks are not there. Is it the site's folder or bucket?")
    except StoreError as error:
        raise RequestError(f"PGDL_STORE_URL: {error}") from None
