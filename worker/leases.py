"""Keeps this worker's claims alive, and tells a slot when to let go of one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from competition.infrastructure.platform import Platform
from competition.queue import LEASE, Claim, renew_many
from competition.queue.checks import Check, renew_check
from competition.queue.leases import RENEW_AFTER

Held = TypeVar("Held", Claim, Check)

# `renew_many` writes only every few seconds, so a lease may end that much sooner than a full term.
_TRUSTED_SECONDS = (LEASE - RENEW_AFTER).total_seconds() - 1


class Lease(Generic[Held]):
    def __init__(self, claim: Held) -> None:
        self.claim: Held = claim
        self.good_until = time.monotonic() + _TRUSTED_SECONDS

    def is_lost(self) -> bool:
        """Also true when nobody could renew it, so that a cut-off slot ends its sandbox."""
        return time.monotonic() >= self.good_until


class Leases:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._held: set[Lease[Any]] = set()

    @contextmanager
    def holding(self, claim: Held) -> Iterator[Lease[Held]]:
        lease = Lease(claim)
        self._held.add(lease)
        try:
            yield lease
        finally:
            self._held.remove(lease)

    def renew_all(self) -> None:
        leases, asked_at = self._held.copy(), time.monotonic()
        claims = [lease.claim for lease in leases]
        wanted = [
            *renew_many(self._platform, [each for each in claims if isinstance(each, Claim)]),
            *(c for c in claims if isinstance(c, Check) and renew_check(self._platform, c)),
        ]
        for lease in leases:
            lease.good_until = asked_at + _TRUSTED_SECONDS if lease.claim in wanted else asked_at
