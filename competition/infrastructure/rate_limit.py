"""Rate limits. They are counted in the database, so every process of the site shares them."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, delete, insert, select

from competition.base.errors import TooOften
from competition.infrastructure.database import database_now
from competition.infrastructure.platform import Platform
from competition.tables import Attempt

HOUR = timedelta(hours=1)

_DELETE_EXPIRED = delete(Attempt).where(Attempt.expires_at <= bindparam("now"))
_ADD = insert(Attempt).returning(Attempt.id)
_EARLIER_EXPIRY = (
    select(Attempt.expires_at)
    .where(Attempt.key == bindparam("key"), Attempt.id < bindparam("id"))
    .order_by(Attempt.id.desc())
    .offset(bindparam("skipped"))
    .limit(1)
)


@dataclass(frozen=True)
class RateLimit:
    """At most `count` of `what` by one subject within any `period`."""

    what: str
    count: int
    period: timedelta = HOUR

    def spend(self, platform: Platform, subject: object) -> int:
        """Count an attempt and return its id. Over the limit, raise `TooOften` instead."""
        key = hashlib.sha256(ascii((self.what, subject)).encode()).hexdigest()
        with platform.writing() as session:
            now, execute = database_now(session), session.connection().execute
            execute(_DELETE_EXPIRED, {"now": now})
            attempt_id = execute(_ADD, {"key": key, "expires_at": now + self.period}).scalar_one()
        # Counted after the commit, so that attempts made at the same moment see each other.
        with platform.reading() as session:
            earlier = {"key": key, "id": attempt_id, "skipped": self.count - 1}
            blocked_until = session.connection().scalar(_EARLIER_EXPIRY, earlier)
        if blocked_until is None:
            return attempt_id
        refund(platform, attempt_id)
        minutes = math.ceil((blocked_until - now) / timedelta(minutes=1))
        raise TooOften(f"There have been too many {self.what}. Try again in {minutes} min.")


def refund(platform: Platform, *attempt_ids: int) -> None:
    """Stop counting these attempts against their limits."""
    with platform.writing() as session:
        session.execute(delete(Attempt).where(Attempt.id.in_(attempt_ids)))
