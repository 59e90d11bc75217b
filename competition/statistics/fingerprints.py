"""Computes the fingerprints by which identical programs are found, after their admission."""

import io
import time

import structlog
from sqlalchemy import select, update

from competition.infrastructure.platform import Platform
from competition.infrastructure.store import LostFile, StoreError
from competition.tables import Submission
from ingestion_program.contract.fingerprint import fingerprint
from ingestion_program.contract.submission import SubmissionFiles

_BATCH = 200

log = structlog.get_logger()


def compute_missing_fingerprints(platform: Platform, seconds: float) -> None:
    """Work for about `seconds`. While the store is unreachable, they wait."""
    deadline, found = time.monotonic() + seconds, {}
    with platform.reading() as session:
        lacking = select(Submission.id, Submission.digest).filter_by(fingerprint=None)
        rows = session.execute(lacking.limit(_BATCH)).all()
    for key, digest in rows:
        try:
            files = SubmissionFiles.from_zip(io.BytesIO(platform.store.read(digest)))
            found[key] = fingerprint(files.own_files)
        except LostFile:
            found[key] = digest
        except StoreError as error:
            log.warning("a fingerprint cannot be computed", submission=key, error=str(error))
            break
        if time.monotonic() > deadline:
            break
    if found:
        with platform.writing() as session:
            # A slot or an organizer may hold some, in another order. Those wait for the next time.
            free = select(Submission.id).where(Submission.id.in_(found))
            if keys := session.scalars(
                free.with_for_update(skip_locked=True, key_share=True)
            ).all():
                session.execute(
                    update(Submission), [{"id": k, "fingerprint": found[k]} for k in keys]
                )
