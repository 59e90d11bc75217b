"""A process's cache of what it has computed from the database. It never gives a stale value.

A value is stored with the stamps of the snapshot that it was computed from, and is given only to a
snapshot with the same stamps. `change_triggers` renews those, whoever writes, on whichever host.
"""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import Select, Text, bindparam, func, select
from sqlalchemy.orm import Session

from competition.infrastructure.database import DatabaseClock, snapshot_values
from competition.tables import ChangeStamp, Phase, Scope, Worker
from competition.tables.base import utc_now
from competition.tables.workers import HEARTBEAT_TIMEOUT

T = TypeVar("T")

CACHE_KEY = "read_cache"
"""Where a session's `info` has its `ReadCache`."""
MAX_BYTES = 64 * 2**20

_SLOT_BYTES = 1024
_OBJECT_BYTES = 250  # With its numbers, which a pickle does not count as objects.


@dataclass(frozen=True)
class SiteState:
    """All on which a cached value may depend.

    `stamps` has one for each `Scope`, in order. The other fields change with time alone:
    `phase_events` counts the openings and closings that have passed.
    """

    stamps: tuple[str, ...]
    phase_events: int
    has_unsandboxed_worker: bool

    def version_of(self, scope: Scope) -> Hashable:
        """What must be equal for a value that reads this scope, and those before it, to hold."""
        stamps = self.stamps[: list(Scope).index(scope) + 1]
        return stamps, self.phase_events, self.has_unsandboxed_worker


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    version: object = field(default_factory=object)
    value: object = None
    size_bytes: int = 0


class ReadCache:
    """Holds the latest value of each key, and drops the least recently used beyond `max_bytes`."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.size_bytes, self._max_bytes = 0, max_bytes
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, version: Hashable, compute: Callable[[], T]) -> T:
        """Threads that ask for one key together wait for one of them to compute it."""
        with self._lock:
            slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.lock:
            if slot.version != version:
                try:
                    slot.value, slot.version = compute(), version
                finally:
                    self._resize(key, slot, _size_of(key, version, slot.value))
            return cast(T, slot.value)

    def _resize(self, key: Hashable, slot: _Slot, size_bytes: int) -> None:
        with self._lock:
            if self._slots.get(key) is slot:
                self.size_bytes += size_bytes - slot.size_bytes
                slot.size_bytes = size_bytes
            while self.size_bytes > self._max_bytes:
                self.size_bytes -= self._slots.popitem(last=False)[1].size_bytes


def cached(
    session: Session, scope: Scope, key: Hashable, compute: Callable[[], T], version: Hashable = ()
) -> T:
    """The result of `compute`, which may read `scope` and the scopes before it from this session.

    `key` must hold all else that it depends on, above all who may see what. What changes often goes
    in `version` instead, so that the new value replaces the old. Threads share the value, so it
    holds no row of the ORM and is never modified. Without a snapshot, nothing is cached.
    """
    if snapshot_values(session) is None:
        return compute()
    read_cache: ReadCache = session.info[CACHE_KEY]
    return read_cache.get(key, (site_state(session).version_of(scope), version), compute)


def site_state(session: Session) -> SiteState:
    """The state that the session sees. It is read once for each snapshot."""
    values = snapshot_values(session)
    if values is None:
        return _read_state(session)
    if SiteState not in values:
        values[SiteState] = _read_state(session)
    return cast(SiteState, values[SiteState])


def _read_state(session: Session) -> SiteState:
    found = session.connection().execute(_state_query(), {"now": utc_now()}).one()
    *stamps, phase_events, unsandboxed_seen_at, now = found
    is_alive = unsandboxed_seen_at is not None and unsandboxed_seen_at > now - HEARTBEAT_TIMEOUT
    return SiteState(tuple(stamps), phase_events, is_alive)


@cache
def _state_query() -> Select[*tuple[Any, ...]]:
    stamp = select(func.aggregate_strings(ChangeStamp.id.cast(Text), ","))
    opened, closed = (
        func.count().filter(instant <= bindparam("now"))
        for instant in (Phase.opens_at, Phase.closes_at)
    )
    unsandboxed = select(func.max(Worker.seen_at)).where(Worker.sandbox == "none", ~Worker.has_left)
    return select(
        *(stamp.where(ChangeStamp.scope == scope).scalar_subquery() for scope in Scope),
        select(opened + closed).select_from(Phase).scalar_subquery(),
        unsandboxed.scalar_subquery(),
        DatabaseClock(),
    )


def _size_of(*values: object) -> int:
    """An estimate of their memory, from the length of their pickle and the objects in it."""
    pickled = pickle.dumps(values)
    return _SLOT_BYTES + len(pickled) + _OBJECT_BYTES * pickled.count(pickle.MEMOIZE)
