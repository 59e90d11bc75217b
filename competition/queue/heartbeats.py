"""Records which workers are alive, what they can run, and which of them sweeps next."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import bindparam, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from competition.base.pin import serves
from competition.infrastructure.database import database_now
from competition.infrastructure.platform import Platform
from competition.queue.environments import store_environments
from competition.queue.gpu_claims import free_gpus
from competition.tables import Worker
from competition.tables.workers import HEARTBEAT_TIMEOUT
from ingestion_program.contract.environment import Environment
from ingestion_program.contract.profile import RuntimeProfile
from tasks_data.base.errors import printable
from tasks_data.runtime.frameworks import Framework

SWEEP_INTERVAL = timedelta(seconds=5)
WORKER_RETENTION = timedelta(days=7)
"""How long a worker that died or withdrew stays on the organizers' page."""


@dataclass(frozen=True)
class SlotReport:
    """A worker's description of one slot, with a profile for each framework that it runs.

    `gpu` is the label of its GPU. A slot with no profiles is a GPU that is out of service.
    `problems` says why, or why the slot lacks a framework.
    """

    profiles: tuple[RuntimeProfile, ...]
    gpu: str | None
    problems: tuple[str, ...]


_SLOT_REPORTS = TypeAdapter(tuple[SlotReport, ...])
_KNOWN_FRAMEWORKS = select(Worker.frameworks).distinct()
_LIVE_GROUPS = (
    select(
        Worker.slot_reports,
        func.count(),
        func.count().filter(Worker.unhealthy_reason.is_(None)),
        func.count().filter(Worker.sandbox == "none"),
    )
    .where(Worker.seen_at > bindparam("since"), ~Worker.has_left)
    .group_by(Worker.slot_reports)
)


@dataclass(frozen=True)
class Fleet:
    """The live workers' capacity. Only the slots of healthy workers are counted."""

    slots_by_profiles: Mapping[tuple[RuntimeProfile, ...], int]
    has_unsandboxed_worker: bool
    gpus_out: int = 0

    @property
    def slots(self) -> int:
        return sum(self.slots_by_profiles.values())

    @property
    def frameworks(self) -> list[Framework]:
        return [each for each in Framework if self.slots_for([RuntimeProfile(each)])]

    def slots_for(self, pinned: Collection[RuntimeProfile]) -> int:
        """How many slots can take work that is pinned to any of these profiles."""
        groups = self.slots_by_profiles.items()
        return sum(slots for slot, slots in groups if any(serves(slot, each) for each in pinned))

    def share_slots(self, one: RuntimeProfile, other: RuntimeProfile) -> bool:
        """Whether work pinned to these profiles competes for a slot. True if there are none."""
        return not self.slots or any(
            serves(slot, one) and serves(slot, other) for slot in self.slots_by_profiles
        )


@dataclass(frozen=True)
class WorkerCondition:
    """The health that a worker reports in its heartbeat. See `Worker` for the fields."""

    version: str | None = None
    free_disk_bytes: int | None = None
    cache_bytes: int | None = None
    unhealthy_reason: str | None = None
    has_left: bool = False


def record_heartbeat(
    platform: Platform,
    name: str,
    sandbox: str,
    slots: Sequence[SlotReport],
    condition: WorkerCondition | None = None,
    environments: Sequence[Environment] = (),
) -> None:
    """Count a worker as alive for the next `HEARTBEAT_TIMEOUT`."""
    condition = condition or WorkerCondition()
    described = vars(condition) | _slot_columns(slots) | {"sandbox": sandbox}
    with platform.writing() as session:
        now, execute = database_now(session), session.connection().execute
        row = described | {"seen_at": now}
        if not execute(update(Worker).filter_by(name=name), row).rowcount:
            execute(insert(Worker), row | {"name": name})
            execute(delete(Worker).where(Worker.seen_at < now - WORKER_RETENTION))
        if environments:
            store_environments(session, name, environments)
        if condition.has_left:
            free_gpus(session, name)


def _slot_columns(slots: Sequence[SlotReport]) -> dict[str, object]:
    models = Counter(
        model for slot in slots for model in {each.gpu for each in slot.profiles} if model
    )
    cleaned = [
        SlotReport(
            slot.profiles, slot.gpu and printable(slot.gpu), tuple(map(printable, slot.problems))
        )
        for slot in slots
    ]
    return {
        "slots": sum(bool(slot.profiles) for slot in slots),
        "frameworks": {each.framework for slot in slots for each in slot.profiles},
        "gpus": ", ".join(f"{count} x {model}" for model, count in models.items()) or None,
        "slot_reports": json.dumps([asdict(slot) for slot in cleaned]),
    }


@lru_cache(maxsize=1024)  # Every report reads the fleet.
def parse_slots(slot_reports: str) -> tuple[SlotReport, ...]:
    """Parse the JSON in `Worker.slot_reports`."""
    return _SLOT_REPORTS.validate_json(slot_reports)


def claim_sweep(platform: Platform, name: str) -> bool:
    """Whether this worker is to sweep now, so that a hundred sweep about as often as one."""
    with platform.reading() as session:
        now = database_now(session)
        by_another = exists().where(Worker.name != name, Worker.swept_at > now - SWEEP_INTERVAL)
        if session.scalar(select(by_another)):
            return False
    with platform.writing() as session:
        session.execute(update(Worker).filter_by(name=name).values(swept_at=now))
    return True


def deregister_worker(platform: Platform, name: str) -> None:
    with platform.writing() as session:
        session.execute(delete(Worker).filter_by(name=name))
        free_gpus(session, name)


def live_fleet(session: Session) -> Fleet:
    since = database_now(session) - HEARTBEAT_TIMEOUT
    groups = session.execute(_LIVE_GROUPS, {"since": since}).all()
    slots, gpus_out = Counter[tuple[RuntimeProfile, ...]](), 0
    for slot_reports, workers, healthy, _ in groups:
        for slot in parse_slots(slot_reports):
            if slot.profiles:
                slots[slot.profiles] += healthy
            else:
                gpus_out += workers
    return Fleet(dict(+slots), any(unsandboxed for *_, unsandboxed in groups), gpus_out)


def has_torch_worker(session: Session, *, with_sandbox: bool) -> bool:
    """Whether a live, healthy worker has PyTorch and, if that is asked for, a sandbox."""
    workers = select(Worker.frameworks, Worker.sandbox).where(
        Worker.is_alive(database_now(session)), Worker.unhealthy_reason.is_(None)
    )
    return any(
        Framework.TORCH in frameworks and not (with_sandbox and sandbox == "none")
        for frameworks, sandbox in session.execute(workers.distinct())
    )


def known_frameworks(session: Session) -> set[Framework]:
    """The frameworks of all registered workers, alive or not."""
    return set().union(*session.scalars(_KNOWN_FRAMEWORKS))
