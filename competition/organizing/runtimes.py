"""Reports a phase's pin to its organizers, with the workers and results that do not match it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.roles import organized_phase
from competition.base.pin import Pin, describe_mismatch
from competition.infrastructure.database import database_now
from competition.queue.heartbeats import parse_slots
from competition.statistics.ranking import IS_RERUNNING
from competition.tables import Evaluation, Phase, Submission, User, Worker
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Verdict

_RERUNNING = select(Evaluation.submission_id).where(IS_RERUNNING).correlate(None)


@dataclass(frozen=True)
class WorkerMatch:
    """How a running worker's `slots` that have one `runtime` match a phase's pin.

    `left_out` says why they take no work of the phase, or none of one framework.
    """

    worker: str
    slots: int
    runtime: Pin
    takes_work: bool
    left_out: list[str]


@dataclass(frozen=True)
class RuntimeReport:
    """A phase's pin, with the workers' matches.

    It `is_provisional` while a part of it rests only on runs that have yet to be scored.
    `differing` lists the submissions whose score is from another runtime, and is not being computed
    again.
    """

    phase: str
    pin: Pin
    is_provisional: bool
    workers: list[WorkerMatch]
    differing: list[int]

    @property
    def left_out(self) -> list[WorkerMatch]:
        return [match for match in self.workers if match.left_out]


def report_runtime(session: Session, viewer: User, slug: str, phase_slug: str) -> RuntimeReport:
    return report_runtimes(session, [organized_phase(session, viewer, slug, phase_slug)])[0]


def report_runtimes(session: Session, phases: Iterable[Phase]) -> list[RuntimeReport]:
    workers = session.execute(
        select(Worker.name, Worker.slot_reports)
        .where(Worker.is_alive(database_now(session)))
        .order_by(Worker.name)
    )
    slots = Counter(
        (name, slot.profiles)
        for name, text in workers
        for slot in parse_slots(text)
        if slot.profiles
    )
    return [
        RuntimeReport(
            phase=phase.slug,
            pin=phase.runtime.pin,
            is_provisional=phase.runtime.pin != phase.runtime.settled,
            workers=sorted(
                (_match(phase, name, profiles, count) for (name, profiles), count in slots.items()),
                key=lambda match: not match.left_out,
            ),
            differing=_differing_submissions(session, phase),
        )
        for phase in phases
    ]


def _differing_submissions(session: Session, phase: Phase) -> list[int]:
    return list(
        session.scalars(
            select(Evaluation.submission_id)
            .join(Submission)
            .where(Submission.phase_id == phase.id, Evaluation.runtime_differs)
            .where(Evaluation.is_official, Evaluation.verdict == Verdict.OK)
            .where(Submission.id.not_in(_RERUNNING))
            .order_by(Submission.id)
        )
    )


def _match(
    phase: Phase, worker: str, profiles: tuple[RuntimeProfile, ...], slots: int
) -> WorkerMatch:
    pin = phase.runtime.pin
    mismatches = {
        each.framework: describe_mismatch(pin.profile(each.framework), each) for each in profiles
    }
    reasons = set(mismatches.values())
    if len(reasons) == 1:
        left_out = [f"It has {reason}." for reason in reasons if reason]
    else:
        left_out = [f"For {key.label}, it has {why}." for key, why in mismatches.items() if why]
    # A slot may run one framework on its GPU and the other on the CPU.
    runtime = Pin().filled(*(each for each in profiles if each.device == profiles[0].device))
    return WorkerMatch(worker, slots, runtime, "" in reasons, left_out)
