"""Renews this worker's leases, and tells a slot when it has lost one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from competition.infrastructure.platform import Platform
from competition.queue import LEASE, Claim, renew_many
from competition.queue.checks import Check, renew_check
from competition.queue.leases import RENEW_AFTER

ClaimT = TypeVar("ClaimT", Claim, Check)

# `renew_many` writes only every few seconds, so a lease may end that much sooner than a full term.
_TRUSTED_SECONDS = (LEASE - RENEW_AFTER).total_seconds() - 1


class Lease(Generic[ClaimT]):
    """A claim on a model run or a task check, and the time until which it is surely ours."""

    def __init__(self, claim: ClaimT) -> None:
        self.claim: ClaimT = claim
        self.valid_until = time.monotonic() + _TRUSTED_SECONDS

    def is_lost(self) -> bool:
        """Whether it was revoked or could not be renewed. A cut-off slot then ends its sandbox."""
        return time.monotonic() >= self.valid_until


class Leases:
    """The leases that the worker's slots hold now."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._held: set[Lease[Any]] = set()

    @contextmanager
    def holding(self, claim: ClaimT) -> Iterator[Lease[ClaimT]]:
        """Has `renew_all` renew the claim until the block ends."""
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
            lease.valid_until = asked_at + _TRUSTED_SECONDS if lease.claim in wanted else asked_at
