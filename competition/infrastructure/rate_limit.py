"""Rate limits. They are counted in the database, so every process of the site shares them."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select

from competition.base.errors import TooOften
from competition.infrastructure.database import database_now
from competition.infrastructure.platform import Platform
from competition.tables import Attempt

HOUR = timedelta(hours=1)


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
            now = database_now(session)
            session.execute(delete(Attempt).where(Attempt.expires_at <= now))
            attempt = Attempt(key=key, expires_at=now + self.period)
            session.add(attempt)
        # Counted after the commit, so that attempts made at the same moment see each other.
        with platform.reading() as session:
            blocked_until = session.scalar(
                select(Attempt.expires_at)
                .where(Attempt.key == key, Attempt.id < attempt.id)
                .order_by(Attempt.id.desc())
                .offset(self.count - 1)
            )
        if blocked_until is None:
            return attempt.id
        refund(platform, attempt.id)
        minutes = math.ceil((blocked_until - now) / timedelta(minutes=1))
        raise TooOften(f"There have been too many {self.what}. Try again in {minutes} min.")


def refund(platform: Platform, *attempt_ids: int) -> None:
    """Stop counting these attempts against their limits."""
    with platform.writing() as session:
        session.execute(delete(Attempt).where(Attempt.id.in_(attempt_ids)))
