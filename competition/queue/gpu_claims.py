"""Records which worker holds each GPU. A claim lasts as long as a heartbeat."""

from collections.abc import Iterable

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now, insert_if_absent
from competition.infrastructure.platform import Platform
from competition.tables import GpuClaim
from competition.tables.workers import HEARTBEAT_TIMEOUT


def claim_gpus(platform: Platform, worker: str, uuids: Iterable[str]) -> dict[str, str]:
    """Claim or renew each GPU. Returns those that another worker holds, with its name."""
    # In one order everywhere, so that two workers never wait for each other's rows.
    wanted = sorted(set(uuids))
    if not wanted:
        return {}
    with platform.writing() as session:
        now = database_now(session)
        hold = {"worker": worker, "renewed_at": now}
        is_free = (GpuClaim.worker == worker) | (GpuClaim.renewed_at <= now - HEARTBEAT_TIMEOUT)
        known = set(session.scalars(select(GpuClaim.uuid).where(GpuClaim.uuid.in_(wanted))))
        for uuid in wanted:
            if uuid not in known:  # Even an insert that is ignored uses up an id.
                insert_if_absent(session, GpuClaim, uuid=uuid, **hold)
            session.execute(update(GpuClaim).where(GpuClaim.uuid == uuid, is_free).values(hold))
        holders = select(GpuClaim.uuid, GpuClaim.worker).where(GpuClaim.uuid.in_(wanted))
        return {uuid: holder for uuid, holder in session.execute(holders) if holder != worker}


def free_gpus(session: Session, worker: str) -> None:
    """Expire a worker's claims. The rows stay, because `claim_gpus` expects to find them."""
    expired = database_now(session) - HEARTBEAT_TIMEOUT
    for uuid in sorted(session.scalars(select(GpuClaim.uuid).filter_by(worker=worker))):
        held = update(GpuClaim).filter_by(uuid=uuid, worker=worker)
        session.execute(held.values(renewed_at=expired))
