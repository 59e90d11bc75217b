"""Maintains a phase's pin: the runtime on which all of its scores must be computed.

A scored claim sets the pin provisionally, and a score settles it. A provisional part that no run
uses any more is cleared. A writer locks a phase's runtime after its evaluations, never before.
"""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from competition.base.pin import Pin
from competition.infrastructure.database import DatabaseClock
from competition.infrastructure.notify import notify_after_commit
from competition.infrastructure.platform import Platform
from competition.tables import (
    UNFINISHED,
    Evaluation,
    Kind,
    ModelRun,
    PhaseRuntime,
    RunState,
    Submission,
    TaskRun,
)
from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework

_ALL_PINS = select(PhaseRuntime.phase_id, PhaseRuntime.pin)
_OF_PHASE = PhaseRuntime.phase_id == bindparam("phase")
_PHASE_PINS = select(PhaseRuntime.pin, PhaseRuntime.settled).where(_OF_PHASE)
_PINS_AND_TIME = _PHASE_PINS.add_columns(DatabaseClock())
_LOCK = (
    select(PhaseRuntime)
    .where(_OF_PHASE)
    .with_for_update(key_share=True)
    .execution_options(populate_existing=True)
)


def lock_runtime(session: Session, phase_id: int) -> PhaseRuntime:
    return session.scalars(_LOCK, {"phase": phase_id}).one()


def pins_by_phase(session: Session) -> dict[int, Pin]:
    return dict(session.connection().execute(_ALL_PINS).all())


def phases_ruled_out(
    session: Session, accepts: Callable[[RuntimeProfile], bool]
) -> dict[Framework, list[int]]:
    """For each framework, the phases whose pin asks for a profile that is not accepted."""
    pins = pins_by_phase(session)
    return {
        framework: [key for key, pin in pins.items() if not accepts(pin.profile(framework))]
        for framework in Framework
    }


def pin_for_claim(
    session: Session, phase_id: int, kind: Kind, profile: RuntimeProfile, *, has_value: bool
) -> tuple[Pin, datetime]:
    """The pin that a slot must match to claim a model of a locked evaluation, and the time.

    Where the claim would add to the pin or rest on its unsettled part, this locks the runtime.
    That part cannot be cleared under an evaluation that `has_value`, so its claims need not wait.
    """
    pin, settled, now = session.connection().execute(_PINS_AND_TIME, {"phase": phase_id}).one()
    kept = pin if has_value else settled
    if kind is Kind.SCORED and pin.matches(profile) and not kept.covers(profile):
        pin = lock_runtime(session, phase_id).pin
    return pin, now


def fill_pin(session: Session, phase_id: int, profile: RuntimeProfile) -> None:
    """Set the pin's open parts from a profile that `pin_for_claim` accepted in this transaction."""
    runtime = lock_runtime(session, phase_id)
    runtime.pin = runtime.pin.filled(profile)


def settle_pin(session: Session, submission: Submission) -> None:
    """Make the pin permanent for the framework of a submission that has just been scored."""
    phase_id, framework = submission.phase_id, submission.framework
    pin, settled = session.connection().execute(_PHASE_PINS, {"phase": phase_id}).one()
    if not settled.covers(pin.profile(framework)):
        runtime = lock_runtime(session, phase_id)
        runtime.settled = runtime.settled.filled(runtime.pin.profile(framework))


def clear_unused_pins(platform: Platform) -> None:
    """Clear provisional pins whose runs were all handed back, failed or were cancelled."""
    with platform.reading() as session:
        unsettled = select(PhaseRuntime).where(PhaseRuntime.pin != PhaseRuntime.settled)
        unused = [
            runtime.phase_id
            for runtime in session.scalars(unsettled).all()
            if _pin_in_use(session, runtime) != runtime.pin
        ]
    for phase_id in unused:
        with platform.writing() as session:
            clear_unused_pin(session, lock_runtime(session, phase_id))


def clear_unused_pin(session: Session, locked: PhaseRuntime) -> None:
    locked.pin = _pin_in_use(session, locked)
    notify_after_commit(session)


def _pin_in_use(session: Session, runtime: PhaseRuntime) -> Pin:
    """The settled pin, plus the provisional parts on which an unfinished evaluation has run."""
    has_begun = (ModelRun.state == RunState.LEASED) | (ModelRun.verdict == Verdict.OK)
    begun = (
        select(ModelRun.id)
        .join(TaskRun)
        .join(Evaluation)
        .join(Submission)
        .where(Submission.phase_id == runtime.phase_id, has_begun)
        .where(Evaluation.kind == Kind.SCORED, Evaluation.state.in_(UNFINISHED))
        .limit(1)
    )
    in_use = [
        runtime.pin.profile(framework)
        for framework in Framework
        if session.scalar(begun.where(Submission.framework == framework))
    ]
    return runtime.settled.filled(*in_use)
